/** How many times faster than real time a stream runs on one core, by the size of its pushes. */
import { type LearnOptions, learn } from "tempograd";
import { Random } from "tempograd/autodiff";

const NAMES = ["a", "b", "c", "d", "e", "f"];
const CASES: {
  name: string;
  channels: number;
  run: number;
  pushes: number[];
  options: LearnOptions & { rate: number };
}[] = [
  {
    name: "6 channels at 50 Hz, windows of 128",
    channels: 6,
    run: 1000,
    pushes: [1, 50],
    options: { rate: 50, window: 128 },
  },
  { name: "6 channels at 50 Hz, each row a frame", channels: 6, run: 200, pushes: [1, 50], options: { rate: 50 } },
  { name: "sound at 16 kHz", channels: 1, run: 8000, pushes: [128, 1600], options: { rate: 16_000, audio: true } },
];
const SECONDS = 0.7;

function record(channels: number, run: number, seed: number) {
  const random = new Random(seed);
  const order = Array.from({ length: 12 }, (_, i) => (i * (seed % 2 ? 1 : 5) + seed) % NAMES.length);
  const data = new Float32Array(order.length * run * channels).map((_, i) => {
    const [row, channel] = [Math.floor(i / channels), i % channels];
    const k = order[Math.floor(row / run)];
    return Math.sin(0.3 * (k + 1) * row) + Number(k === channel) + 2 * random.normal();
  });
  const labels = order.map((k, i) => ({ start: i * run, end: (i + 1) * run, names: [NAMES[k]] }));
  return { frames: { data, shape: [order.length * run, channels] }, labels };
}

for (const { name, channels, run, pushes, options } of CASES) {
  const examples = [1, 2, 3].map((seed) => record(channels, run, seed));
  const model = await learn(examples, {
    ...options,
    vocabulary: { exclusive: NAMES },
    threads: 1,
    epochs: 1,
    insist: true,
  });
  const { data, shape } = record(channels, run, 4).frames;
  const speeds = pushes.map((rows) => {
    const live = model.stream();
    const feed = (): number => {
      const [start, first] = [performance.now(), live.rows];
      while (performance.now() < start + 1000 * SECONDS) {
        for (let row = 0; row + rows <= shape[0]; row += rows) {
          live.push({ data: data.subarray(row * channels, (row + rows) * channels), shape: [rows, channels] });
        }
      }
      return (1000 * (live.rows - first)) / options.rate / (performance.now() - start);
    };
    feed();
    return `${Math.round(feed())}× in pushes of ${rows}`;
  });
  console.log(`${name}: ${speeds.join(", ")}`);
}
