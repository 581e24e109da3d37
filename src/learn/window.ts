/** What `window: "auto"` chooses, from the examples as given. What is wrong with them is refused later. */
import { type Dense, sizeOf, toDense } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim } from "../gltl/claim.ts";
import { Random } from "../random.ts";
import { meanOf, range, someOf } from "../statistics.ts";
import { graphMaker, type Space } from "./align/sequences.ts";
import type { Example } from "./data/examples.ts";
import { createFraming } from "./features/framing.ts";
import { expectedRuns } from "./model/graphs.ts";

/** A window is this share of the usual run. Statistics need a few rows, and gain little from very many. */
const WINDOW = { share: 1 / 8, least: 4, most: 128 };
/** Even the least window must fit in a run this many times. */
const LEAST_IN_RUN = 5;
/** A channel moves within a window if it goes through this share of its variance there. */
const MOVES = 0.25;
/** A short window is lengthened until the frames are about this few. */
const MOST_FRAMES = 2 ** 16;
const SAMPLED = { examples: 32, pairs: 128, channels: 256 };

type Setting = Pick<Space, "vocabulary" | "symbols"> & { readonly rate?: number };

export async function chooseWindow(
  examples: readonly Example[],
  setting: Setting,
): Promise<{ window: number; reason: string }> {
  const runsIn = runCounter(setting);
  const sampled = new Set(someOf(examples, SAMPLED.examples));
  const [logs, sizes]: number[][] = [[], []];
  await visit(examples, sampled, (example, { shape: [rows] }) => {
    sizes.push(rows);
    if (sampled.has(example)) logs.push(Math.log(rows / runsIn(example, rows)));
  });
  const run = Math.exp(meanOf(logs)) || 1;
  const shortest = sizes.reduce((least, rows) => Math.min(least, rows), Infinity);
  const lasts = `A run lasts about ${Math.round(run)} rows`;
  if (run < LEAST_IN_RUN * WINDOW.least || shortest < WINDOW.least) {
    return { window: 1, reason: `${lasts}, and is too short for windows.` };
  }
  const longest = Math.max(WINDOW.least, Math.min(WINDOW.most, shortest, Math.round(WINDOW.share * run)));
  const affordable = Math.max(WINDOW.least, Math.ceil((2 * meanOf(sizes) * examples.length) / MOST_FRAMES));
  if (affordable >= longest || (await movementOver([...sampled], longest - 1)) >= MOVES) {
    return { window: longest, reason: `${lasts}, and holds several such windows.` };
  }
  return {
    window: affordable,
    reason: "The channels change slowly, so a longer window would only blur the boundaries.",
  };
}

/** Sees the rows of each example, but loads lazy ones only if they are `wanted`. */
async function visit(
  examples: readonly Example[],
  wanted: ReadonlySet<Example>,
  see: (example: Example, rows: Dense) => void,
): Promise<void> {
  for (const example of examples) {
    const frames = example?.frames;
    if (typeof frames === "function" && !wanted.has(example)) continue;
    try {
      see(example, toDense(typeof frames === "function" ? await frames() : frames, "frames"));
    } catch (error) {
      if (!(error instanceof TempogradError || error instanceof TypeError)) throw error;
    }
  }
}

/** Gives a function from an example to the number of its runs, as its labels or claims have it. */
function runCounter({ vocabulary, symbols, rate }: Setting): (example: Example, rows: number) => number {
  const graphFor = graphMaker({ vocabulary, symbols, framing: createFraming({ rate }) });
  return (example, rows) => {
    const names = (example.labels ?? []).flatMap((label) =>
      label ? `${(label as { names?: unknown }).names ?? label}` : [],
    );
    const runs = [example, ...(example.claims ?? [])]
      .filter((claim) => "satisfies" in claim || "violates" in claim || "completes" in claim)
      .map((claim) => {
        const { kind, pfsa } = lowerClaim(claim as Claim, vocabulary, rate);
        return expectedRuns(graphFor({ claim: { [kind]: pfsa } as Claim, start: 0, end: rows }));
      });
    return Math.max(1, names.filter((name, i) => name !== names[i - 1]).length, ...runs);
  };
}

/** The liveliest channel's variogram at `lag`, over its variance within a recording: 0 if it stays put, 1 for noise. */
async function movementOver(examples: readonly Example[], lag: number): Promise<number> {
  const random = new Random(0);
  const [near, far] = range(2).map(() => new Float64Array(SAMPLED.channels));
  await visit(examples, new Set(examples), (_, { data, shape }) => {
    const [rows, width] = [shape[0], sizeOf(shape.slice(1))];
    const channels = someOf(range(width), SAMPLED.channels);
    for (let pair = 0; pair < (SAMPLED.pairs * SAMPLED.examples) / examples.length; pair++) {
      const [t, other] = [random.below(rows - lag), random.below(rows)];
      for (const [i, channel] of channels.entries()) {
        const x = data[t * width + channel];
        // A missing reading adds nothing.
        near[i] += (data[(t + lag) * width + channel] - x) ** 2 || 0;
        far[i] += (data[other * width + channel] - x) ** 2 || 0;
      }
    }
  });
  return Math.max(...near.map((total, i) => total / far[i] || 0));
}
