/** Matrix products on one core, against the most that its 128-bit vector units can do. */
import { matmul, Random, randomNormal, resident, slice } from "tempograd/autodiff";
import { aligned, percent } from "../experiments/table.ts";
import type { Precision } from "../src/arrays.ts";
import { doWhile, func } from "../src/kernels/wasm/assembler.ts";
import { Heap, KernelModule } from "../src/kernels/wasm/heap.ts";
import { HAS_RELAXED_SIMD, i32, LANES, v128 } from "../src/kernels/wasm/instructions.ts";
import { range } from "../src/kernels/wasm/machine.ts";
import { secondsPerCall } from "./timing.ts";

const SHAPES = [
  [64, 64, 64],
  [256, 256, 256],
  [512, 512, 512],
  [1024, 1024, 1024],
  [200, 784, 128],
  [777, 333, 555],
];
const [CHAINS, UNROLLED, ROUNDS] = [12, 8, 2000];

/**
 * GFLOP/s on registers alone: of fused multiply-adds, or of multiplies plus that of adds. Mixed, they wait on each
 * other and understate the peak. Where the two share their units, the sum overstates it, which counts against us.
 */
function peak(precision: Precision): number {
  const lanes = LANES[precision];
  const heap = new Heap();
  const ones = heap.allocate(16 * (CHAINS + 1));
  const measure = (op: "add" | "mul" | "multiplyAdd"): number => {
    const kernel = func({ left: "i32" }, ({ left }, local) => {
      const [one, ...sums] = range(CHAINS + 1).map(() => local("v128"));
      const step = sums.map((x) => x.set(op === "multiplyAdd" ? lanes[op](one, one, x) : lanes[op](x, one)));
      return [
        [one, ...sums].map((x, i) => x.set(v128.load(i32.const(ones), 16 * i))),
        doWhile(
          range(UNROLLED).map(() => step),
          left.tee(i32.sub(left, i32.const(1))),
        ),
        sums.map((x, i) => v128.store(i32.const(ones), x, 16 * i + 16)),
      ];
    });
    heap.floats(precision, ones, lanes.count * (CHAINS + 1)).fill(1);
    const { run } = heap.link(new KernelModule(() => ({ run: kernel })));
    return (ROUNDS * UNROLLED * CHAINS * lanes.count) / secondsPerCall(() => run(ROUNDS)) / 1e9;
  };
  return Math.max(measure("mul") + measure("add"), HAS_RELAXED_SIMD ? 2 * measure("multiplyAdd") : 0);
}

console.log(`Node ${process.version}, ${HAS_RELAXED_SIMD ? "with" : "without"} fused multiply-add.`);
for (const precision of ["f32", "f64"] as const) {
  const most = peak(precision);
  const rows = SHAPES.map(([m, k, n]) => {
    const random = new Random(1);
    const [a, b] = [randomNormal([m, k], random, 1, precision), randomNormal([k, n], random, 1, precision)];
    const held = resident([a, b], { threads: 1 });
    const rates = [() => held.run(([a, b]) => slice(matmul(a, b), 0, 1)), () => matmul(a, b)].map(
      (run) => (2 * m * k * n) / secondsPerCall(run) / 1e9,
    );
    return [`${m} × ${k} × ${n}`, ...rates.flatMap((rate) => [rate.toFixed(1), percent(rate / most)])];
  });
  console.log(`\n${precision}: the peak is ${most.toFixed(1)} GFLOP/s.`);
  console.log(aligned([["m × k × n", "resident", "of peak", "with copies", "of peak"], ...rows]));
}
