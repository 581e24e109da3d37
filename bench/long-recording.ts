/** Times `learn` and `segment` on hours of a six-channel sensor at 100 Hz, given only the order of its runs. */
import { parseArgs } from "node:util";
import { learn } from "../src/index.ts";
import { Random } from "../src/random.ts";

const RATE = 100;
const CHANNELS = 6;
const NAMES = ["walk", "run", "sit", "stand"];

const text = { type: "string" } as const;
const { values } = parseArgs({
  options: { hours: { ...text, default: "10" }, recordings: { ...text, default: "1" }, window: text },
});
const count = Number(values.recordings);
const random = new Random(1);

/** Runs of half a minute to a minute and a half. */
function record(rows: number): { frames: { data: Float32Array; shape: number[] }; truth: Uint8Array; order: string[] } {
  const [data, truth] = [new Float32Array(rows * CHANNELS), new Uint8Array(rows)];
  const order: string[] = [];
  for (let row = 0, symbol = 0; row < rows; symbol = (symbol + random.between(1, 3)) % NAMES.length) {
    order.push(NAMES[symbol]);
    for (const end = Math.min(rows, row + random.between(30 * RATE, 90 * RATE)); row < end; row++) {
      truth[row] = symbol;
      for (let channel = 0; channel < CHANNELS; channel++) {
        const signal = symbol < 2 ? Math.sin(0.1 * (symbol + 1) * row + channel) : 0.3 * Number(channel === symbol);
        data[row * CHANNELS + channel] = signal + 0.5 * (random.uniform() - 0.5);
      }
    }
  }
  return { frames: { data, shape: [rows, CHANNELS] }, truth, order };
}

const recordings = Array.from({ length: count }, () =>
  record(Math.round((Number(values.hours) * 3600 * RATE) / count)),
);
const examples = recordings.map(({ frames, order }) => ({ frames, satisfies: `phases(${order})` }));
const started = performance.now();
const model = await learn(examples, {
  vocabulary: { exclusive: NAMES },
  rate: RATE,
  window: values.window ? Number(values.window) : undefined,
});
const learned = performance.now();
const megabytes = Math.round(process.resourceUsage().maxRSS / 1024);
let [right, rows] = [0, 0];
for (const { frames, truth } of recordings) {
  for (const { start, end, names } of model.segment(frames)) {
    right += truth.subarray(start, end).filter((symbol) => NAMES[symbol] === names[0]).length;
  }
  rows += truth.length;
}
const seconds = (from: number, to: number): string => `${((to - from) / 1000).toFixed(1)} s`;
console.log(
  `learn: ${seconds(started, learned)} and ${megabytes} MB; segment: ${seconds(learned, performance.now())};`,
  `${((100 * right) / rows).toFixed(1)}% of the rows right; ${model.report.verdict}`,
);
