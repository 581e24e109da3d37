/** Drivers differ in what they round, fold and reorder, so a device must first get some known answers right. */
import type { ChainBatch, ChainProgram } from "../program.ts";
import { chain } from "./chain.ts";
import { matrixChain } from "./matrix-chain.ts";
import { matmul } from "./products.ts";
import type { GpuArray, Storage } from "./storage.ts";

interface Answer {
  readonly what: string;
  readonly found: GpuArray;
  readonly expected: readonly number[];
  /** Relative to the larger of 1 and the expected number. */
  readonly tolerance: number;
}

const none = new Int32Array(0);

/** `G a | G b`, where exactly one of a and b holds at each step. */
const ALWAYS_ONE: ChainProgram = {
  graph: {
    key: "G a | G b",
    ...{ cellCounts: Int32Array.of(2), nodeStart: new Int32Array(1), termLeft: none, termRight: none },
    stateCount: 3,
    edgeFrom: Int32Array.of(0, 1, 0, 2),
    edgeTo: Int32Array.of(1, 1, 2, 2),
    edgeGuard: Int32Array.of(1, 1, 2, 2),
    edgeWeight: Float64Array.of(1, 1, 1, 1),
    final: Uint8Array.of(0, 1, 1),
  },
  bindings: [{ variable: 0, cellOf: Int32Array.of(0, 1) }],
};

/** In the second trajectory, the branch that falls e⁻³⁰⁰ behind decides the result. */
function chainAnswers(storage: Storage): Answer[] {
  const batch: ChainBatch = {
    layout: { width: 2, variables: [{ column: 0, size: 2, kind: "softmax" }] },
    input: "logits",
    programs: [ALWAYS_ONE, ALWAYS_ONE],
    starts: Int32Array.of(0, 2),
    lengths: Int32Array.of(2, 3),
  };
  const logits = [0, 0, Math.log(3), 0, 300, 0, 0, 200, 0, 200];
  const { logP, gradient } = chain(storage, storage.upload(logits), batch, true);
  const slopes = [0.25, -0.25, 0, 0, -1, 1, 0, 0, 0, 0];
  return [
    { what: "log P", found: logP, expected: [Math.log(0.5), -300], tolerance: 1e-4 },
    { what: "the gradient of log P", found: gradient as GpuArray, expected: slopes, tolerance: 1e-4 },
  ];
}

/** The only state that counts falls to 10⁻⁹⁰, beside one of 10⁹⁰. The second chain's product is 0. */
function matrixChainAnswer(storage: Storage): Answer {
  const matrices = storage.upload(Array(6).fill([1e30, 0, 0, 1e-30]).flat());
  const operands = { start: storage.upload([1, 1, 1, 0]), matrices, end: storage.upload([0, 1, 0, 1]) };
  const { value } = matrixChain(storage, operands, { batch: 2, steps: 3, size: 2, log: true });
  return { what: "a matrix chain", found: value, expected: [-90 * Math.LN10, -Infinity], tolerance: 1e-5 };
}

/** Its sums need all 24 bits, which a device that computes in half precision lacks. */
function productAnswer(storage: Storage): Answer {
  const shape = { batch: 1, m: 2, k: 2, n: 1, transposeA: false, transposeB: false };
  const found = matmul(storage, storage.upload([4095, 1, -2, 3]), storage.upload([4095, 8189]), shape);
  return { what: "a matrix product", found, expected: [2 ** 24 - 2, 16377], tolerance: 0 };
}

function divisionAnswer(storage: Storage): Answer {
  const indices = [1, 2, 3, 4].map((below) => 2 ** 24 - below);
  const found = storage.launch({ at: 4 }, { x: storage.upload(indices), by: 3 }, "return quotient(x[at], by);");
  return { what: "an index", found, expected: indices.map((index) => Math.floor(index / 3)), tolerance: 0 };
}

/** Rejects with the first wrong answer. It frees `storage`. */
export async function checkKnownAnswers(storage: Storage): Promise<void> {
  try {
    const answers = [
      ...chainAnswers(storage),
      matrixChainAnswer(storage),
      productAnswer(storage),
      divisionAnswer(storage),
    ];
    const results = await Promise.all(answers.map(({ found }) => storage.read(found)));
    answers.forEach(({ what, expected, tolerance }, k) => {
      expected.forEach((right, at) => {
        const got = results[k][at];
        const near = Number.isFinite(right) && Math.abs(got - right) <= tolerance * Math.max(1, Math.abs(right));
        if (!near && got !== right)
          throw new Error(`It gives ${got} for ${what}, where ${+right.toPrecision(8)} is right.`);
      });
    });
  } finally {
    storage.dispose();
  }
}
