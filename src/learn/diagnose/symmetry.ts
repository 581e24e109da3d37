/** Renamings that leave every claim as it was, so that no amount of data can choose between them. */
import type { Pfsa } from "../../automata/pfsa.ts";
import type { Proposition, ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { equivalent, type Renaming } from "../../gltl/equivalent.ts";
import { type Finding, finding, showNames } from "../report.ts";

/** Larger automata are taken to be asymmetric, and among more names than this a name is tried against this many. */
const MOST_STATES = 1024;
const MOST_PARTNERS = 16;

function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

/** Each claim is given as the automata of its conjuncts, which are usually just one. */
export function findSymmetries(vocabulary: ResolvedVocabulary, claims: readonly (readonly Pfsa[])[]): Finding[] {
  const { propositions, layout } = vocabulary;
  const mentions = propositions.map((): number[] => []);
  for (const [i, parts] of claims.entries()) {
    for (const name of new Set(parts.flatMap(({ names }) => names))) mentions[vocabulary.get(name).index].push(i);
  }
  const isBlindTo = (renaming: Renaming, among: number[]): boolean =>
    among.every((i) => {
      const parts = claims[i].filter(({ names }) => names.some((name) => renaming.has(name)));
      return parts.every(
        (one) => one.stateCount <= MOST_STATES && parts.some((other) => equivalent(one, other, renaming)),
      );
    });
  const areAlike = ({ name: a, index }: Proposition, { name: b }: Proposition): boolean =>
    isBlindTo(
      new Map([
        [a, { name: b }],
        [b, { name: a }],
      ]),
      mentions[index],
    );

  const findings: Finding[] = [];
  const kinOf = ({ kind, variable, index }: Proposition): string =>
    `${kind === "exclusive" && variable}:${mentions[index]}`;
  for (const kin of groupBy(propositions, kinOf)) {
    const isExclusive = kin[0].kind === "exclusive";
    if (mentions[kin[0].index].length === 0) {
      // One unmentioned class is "none of the others", which the claims do define.
      if (isExclusive && kin.length === 1) continue;
      const names = kin.map(({ name }) => name);
      const cure = `Add claims about them, or ${isExclusive ? "keep just one, for everything else" : "leave them out"}.`;
      findings.push(finding("unconstrained", "fatal", `No claim mentions ${showNames(names)}.`, cure, { names }));
      continue;
    }
    const leaders: Proposition[] = [];
    const leaderOf = kin.map(
      (one) => leaders.slice(-MOST_PARTNERS).find((leader) => areAlike(one, leader)) ?? leaders[leaders.push(one) - 1],
    );
    for (const alike of groupBy([...kin.keys()], (i) => leaderOf[i]).filter(({ length }) => length > 1)) {
      const names = alike.map((i) => kin[i].name);
      const message = `Swapping ${showNames(names)} changes no claim, so nothing says which is which.`;
      const cure = "Add claims that give their order or name one without the other, or label a frame of each.";
      findings.push(finding("swappable", "fatal", message, cure, { names }));
    }
  }

  for (const { name, kind, variable, index } of propositions) {
    if (mentions[index].length === 0) continue;
    // Negating one of two classes also negates the other, which is a swap if the claims mention both.
    const group =
      kind === "exclusive" && layout.variables[variable].size === 2
        ? propositions.filter((p) => p.variable === variable)
        : [];
    if (kind === "exclusive" && !group.some((other) => mentions[other.index].length === 0)) continue;
    if (!isBlindTo(new Map([[name, { name, negated: true }]]), mentions[index])) continue;
    const message = `Negating ${showNames([name])} changes no claim, so nothing says when it is true rather than false.`;
    const cure = "Add a claim that it holds, or fails, throughout or at the start, or label a frame.";
    findings.push(finding("negatable", "fatal", message, cure, { names: [name] }));
  }
  return findings;
}
