/** What the claims and lengths show before any training. */
import { tensor } from "../../autodiff/index.ts";
import { allowsLength } from "../../automata/lengths.ts";
import type { Pfsa } from "../../automata/pfsa.ts";
import { type Claim, type LoweredClaim, lowerClaim, showClaim } from "../../gltl/claim.ts";
import { FormulaSource } from "../../gltl/compile.ts";
import { quoteName } from "../../gltl/syntax.ts";
import { combinations, Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { type Claimed, claimsIn, type Dataset } from "../data/dataset.ts";
import type { Recording } from "../data/examples.ts";
import type { Statement } from "../data/statements.ts";
import type { Design } from "../model/design.ts";
import { logLikelihood } from "../objective.ts";
import { type Finding, finding } from "../report.ts";
import { findLingering } from "./lingering.ts";
import { allowForSharing } from "./sharing.ts";
import { findSymmetries } from "./symmetry.ts";

/** A claim is loose when this share of all labellings meets it. */
const LOOSE = 0.99;
/** That share is measured on at most so many steps, by which it has settled. */
const SETTLED = { steps: 4096, perState: 16 };
/** An expiry is short when its clock lasts, on average, less than this share of the trajectory. */
const SHORT = 1 / 3;

export async function findBeforeTraining(dataset: Dataset, design: Design, insists: boolean): Promise<Finding[]> {
  const { vocabulary, recordings } = dataset;
  const claimed = claimsIn(recordings);
  const labels = new Set(recordings.flatMap(({ labels }) => labels.map(({ label }) => label)));
  const conjunctions = new Map<unknown, Set<Pfsa>>();
  const add = (key: unknown, { pfsa }: LoweredClaim): void => {
    conjunctions.set(key ?? pfsa, (conjunctions.get(key ?? pfsa) ?? new Set<Pfsa>()).add(pfsa));
  };
  for (const { conjunction, lowered } of claimed) add(conjunction, lowered);
  for (const label of labels) add(undefined, lowerClaim(label.claim, vocabulary));
  const automata = [...conjunctions.values()].map((parts) => [...parts]);
  return [
    ...(await findLingering(dataset, insists)),
    ...allowForSharing(findSymmetries(vocabulary, automata), design),
    ...(labels.size > 0 ? [] : findOneSided(claimed)),
    ...findLoose(dataset, claimed),
    ...findShortExpiries(claimed),
  ];
}

/** `compute` once for each distinct key. */
function memoised<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => known.get(key) ?? (known.set(key, compute(key)).get(key) as V);
}

function describe(examples: readonly Claimed[], claimed: readonly Claimed[]): string {
  const [{ recording, lowered }] = examples;
  return `${examples.length} of the ${claimed.length} claims, such as "${showClaim(lowered)}" of ${recording.place}`;
}

function recordingsOf(claimed: readonly Claimed[]): Recording[] {
  return [...new Set(claimed.map(({ recording }) => recording))];
}

function findLoose({ vocabulary, recordings }: Dataset, claimed: readonly Claimed[]): Finding[] {
  const chanceOf = memoised(({ kind, pfsa }: LoweredClaim) =>
    memoised((length: number) => {
      const even = tensor({
        data: new Float32Array(length * vocabulary.layout.width),
        shape: [length, vocabulary.layout.width],
      });
      return Math.exp(
        logLikelihood(vocabulary, even, { claims: [{ [kind]: pfsa } as Claim], lengths: [length] }).item(),
      );
    }),
  );
  const isLoose = ({ lowered, start, end }: Statement): boolean =>
    lowered.kind !== "completes" &&
    chanceOf(lowered)(Math.min(end - start, SETTLED.steps + SETTLED.perState * lowered.pfsa.stateCount)) > LOOSE;
  const loose = new Set(recordings.filter(({ statements }) => statements.length > 0 && statements.every(isLoose)));
  const examples = claimed.filter(({ recording }) => loose.has(recording));
  if (examples.length === 0) return [];
  const message = `Nearly every labelling meets ${describe(examples, claimed)}.`;
  const cure =
    "Say more: the order of all the runs, as in phases(a, b), or what never occurs, as in G !c. Or cut shorter clips.";
  return [
    finding("loose", loose.size > 0.9 * recordings.length ? "warning" : "note", message, cure, {
      examples: [...loose],
    }),
  ];
}

/** One claim about one name, which is met best by giving every frame the same label: nothing shows the other side. */
function findOneSided(claimed: readonly Claimed[]): Finding[] {
  const [first] = claimed;
  const isAlone = claimed.every(({ lowered }) => lowered === first.lowered);
  if (!isAlone || first.lowered.pfsa.names.length !== 1) return [];
  const { program, pfsa } = first.lowered;
  if (!combinations(program.graph.cellCounts).some((cells) => holdsStill(program, cells))) return [];
  const message = `Every example claims "${showClaim(first.lowered)}", which is met by giving all its frames the same label.`;
  const cure = `Add examples of the other side, such as one that satisfies G !${quoteName(pfsa.names[0])}.`;
  // What several examples have in common may still single the name out.
  return [
    finding("one-sided", claimed.length === 1 ? "fatal" : "warning", message, cure, {
      names: pfsa.names,
    }),
  ];
}

/** Whether trajectories of any length can meet the claim with their inputs in these cells throughout. */
function holdsStill(program: ChainProgram, cells: readonly number[]): boolean {
  const { graph } = program;
  const edges = new Guards(program, Math.max).openEdges(cells);
  const [edgeFrom, edgeTo] = [graph.edgeFrom, graph.edgeTo].map((ends) => Int32Array.from(edges, (edge) => ends[edge]));
  return allowsLength({ ...graph, edgeFrom, edgeTo }, graph.stateCount + 1);
}

function findShortExpiries(claimed: readonly Claimed[]): Finding[] {
  const expiryOf = memoised(({ pfsa: { source } }: LoweredClaim) =>
    source instanceof FormulaSource
      ? source.formula.fold<number>(({ expiry }, inner) => inner.reduce((a, b) => Math.max(a, b), expiry))
      : 0,
  );
  const examples = claimed.filter(({ lowered, start, end }) => 1 / expiryOf(lowered) < SHORT * (end - start));
  if (examples.length === 0) return [];
  const [{ lowered, start, end }] = examples;
  const length = end - start;
  const lasts = Math.round(1 / expiryOf(lowered));
  const message = `An operator expires early in ${describe(examples, claimed)}: after about ${lasts} of its ${length} frames.`;
  const cure = `An expiry is a chance for each frame. Leave it out, or make it less than ${(1 / length).toPrecision(1)}.`;
  return [
    finding("expiry", 2 * examples.length > claimed.length ? "warning" : "note", message, cure, {
      examples: recordingsOf(examples),
    }),
  ];
}
