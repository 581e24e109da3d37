/** What the claims and lengths show before any training. */
import { tensor } from "../../autodiff/index.ts";
import { allowsLength } from "../../automata/lengths.ts";
import { type Claim, type LoweredClaim, lowerClaim, showClaim } from "../../gltl/claim.ts";
import { FormulaSource } from "../../gltl/compile.ts";
import { quoteName } from "../../gltl/syntax.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { type Course, planCourse } from "../course.ts";
import type { Examples, Recording } from "../examples.ts";
import { logLikelihood } from "../objective.ts";
import { checkOptions, type LearnOptions } from "../options.ts";
import { combinations, openEdges } from "../signals/decode.ts";
import { findLingering } from "./lingering.ts";
import { type Finding, finding, type Report, reportOf } from "./report.ts";
import { findSymmetries } from "./symmetry.ts";

export type Claimed = Recording & { readonly claim: Claim; readonly lowered: LoweredClaim };

/** A claim is loose when this share of all labellings meets it. */
const LOOSE = 0.99;
/** An expiry is short when its clock lasts, on average, less than this share of the trajectory. */
const SHORT = 1 / 3;

/** Finds, without training, why these examples may fail to teach. It takes the options of `learn`. */
export async function diagnose(examples: Examples, options: LearnOptions): Promise<Report> {
  checkOptions(options);
  return reportOf(await findBefore(await planCourse(examples, options)));
}

export function claimedOf({ dataset }: Course): Claimed[] {
  return dataset.recordings.filter((recording): recording is Claimed => recording.claim !== undefined);
}

export async function findBefore(course: Course): Promise<Finding[]> {
  const { vocabulary } = course.design;
  const claimed = claimedOf(course);
  const labels = new Set(course.dataset.recordings.flatMap(({ labels = [] }) => [...new Set(labels)]));
  const automata = new Set(claimed.map(({ lowered }) => lowered.pfsa));
  for (const label of labels) if (label) automata.add(lowerClaim(label.claim, vocabulary).pfsa);
  return [
    ...(await findLingering(course)),
    ...findSymmetries(vocabulary, [...automata]),
    ...findOneSided(course, claimed),
    ...findLoose(course, claimed),
    ...findShortExpiries(claimed),
  ];
}

/** `compute` once for each distinct key. */
function memoised<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => known.get(key) ?? (known.set(key, compute(key)).get(key) as V);
}

function describe(examples: readonly Claimed[], claimed: readonly Claimed[]): string {
  const [{ place, lowered }] = examples;
  return `${examples.length} of the ${claimed.length} claims, such as "${showClaim(lowered)}" of ${place}`;
}

function findLoose({ design: { vocabulary }, dataset }: Course, claimed: readonly Claimed[]): Finding[] {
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
  const examples = claimed.filter(
    ({ lowered, length }) => lowered.kind !== "completes" && chanceOf(lowered)(length) > LOOSE,
  );
  if (examples.length === 0) return [];
  const message = `Nearly every labelling meets ${describe(examples, claimed)}.`;
  const cure =
    "Say more: the order of all the runs, as in phases(a, b), or what never occurs, as in G !c. Or cut shorter clips.";
  return [
    finding("loose", examples.length > 0.9 * dataset.recordings.length ? "warning" : "note", message, cure, {
      examples,
    }),
  ];
}

/** One claim about one name, which is met best by giving every frame the same label: nothing shows the other side. */
function findOneSided({ dataset }: Course, claimed: readonly Claimed[]): Finding[] {
  const [first] = claimed;
  const isAlone =
    claimed.length === dataset.recordings.length && claimed.every(({ lowered }) => lowered === first.lowered);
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
  const edges = openEdges(program, cells);
  const [edgeFrom, edgeTo] = [graph.edgeFrom, graph.edgeTo].map((ends) => Int32Array.from(edges, (edge) => ends[edge]));
  return allowsLength({ ...graph, edgeFrom, edgeTo }, graph.stateCount + 1);
}

function findShortExpiries(claimed: readonly Claimed[]): Finding[] {
  const expiryOf = memoised(({ pfsa: { source } }: LoweredClaim) =>
    source instanceof FormulaSource
      ? source.formula.fold<number>(({ expiry }, inner) => inner.reduce((a, b) => Math.max(a, b), expiry))
      : 0,
  );
  const examples = claimed.filter(({ lowered, length }) => 1 / expiryOf(lowered) < SHORT * length);
  if (examples.length === 0) return [];
  const [{ lowered, length }] = examples;
  const lasts = Math.round(1 / expiryOf(lowered));
  const message = `An operator expires early in ${describe(examples, claimed)}: after about ${lasts} of its ${length} frames.`;
  const cure = `An expiry is a chance for each frame. Leave it out, or make it less than ${(1 / length).toPrecision(1)}.`;
  return [finding("expiry", 2 * examples.length > claimed.length ? "warning" : "note", message, cure, { examples })];
}
