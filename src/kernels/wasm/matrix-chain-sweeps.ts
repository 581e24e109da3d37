/**
 * The matrix chain's two sweeps on plain floats: row vectors α forward, and column vectors β backward, with
 * dMₜ = αₜ₋₁ βₜᵀ. Each α is scaled by a power of two, which is exact, and β reuses the scales. A sweep marks the chains
 * in which a state leaves the range that it can carry.
 */
import { type Code, func, type Local, type NewLocal, select, when } from "./assembler.ts";
import { advance, forRange, i32, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, range } from "./machine.ts";
import { acrossLanes, inverseScale } from "./math.ts";

/**
 * α's largest entry is scaled to about this, and the others must be 0 or at least 1. Then no product with a matrix's
 * entry can round to 0, so a state of 0 is truly unreached. β must be 0, or between this and its inverse.
 */
export const unitOf = (lanes: Lanes): number => (lanes.precision === "f32" ? 2 ** 100 : 2 ** 900);

/** The most vectors of sums held in registers, and the most rows unrolled. */
const HELD = 8;
const UNROLLED_ROWS = 8;

/** Addresses, but for the last five. Every vector but those of the operands and their gradients is padded. */
const PARAMETERS = {
  /** [batch, steps + 1] vectors and numbers. */
  alphas: "i32",
  scales: "i32",
  /** A word for each chain, which is 1 once the chain has left the range. */
  faults: "i32",
  matrices: "i32",
  emissions: "i32",
  /** With emissions, laid out as `alphas`: each α before its emissions, and later the β that meets the α before it. */
  predicted: "i32",
  /** A vector for each chain, and one more to work in. */
  betas: "i32",
  /** Of the matrices or, if there are any, of the emissions. */
  gradient: "i32",
  /** The chains from `first` up to `end` are swept, `together` at a time. */
  first: "i32",
  end: "i32",
  together: "i32",
  steps: "i32",
  /** 0 turns off the check for small states. */
  checked: "i32",
} as const;
type Parameters = Record<keyof typeof PARAMETERS, Local>;

/** What both sweeps know of a size, which is half of `variant`. The other bit tells whether there are emissions. */
function layoutOf(lanes: Lanes, variant: number, local: NewLocal) {
  const size = variant >> 1;
  const vectors = range(Math.ceil(size / lanes.count));
  const rowBytes = size * lanes.bytes;
  const inRow = Int32Array.from(range(4), (word) => -+(4 * word < ((rowBytes - 1) % 16) + 1));
  const spare = local("v128");
  const isPartial = (v: number): boolean => 16 * v + 16 > rowBytes;
  return {
    size,
    hasEmissions: (variant & 1) === 1,
    vectors,
    rowBytes,
    vectorBytes: 16 * vectors.length,
    /** Clears the lanes past a row's end. */
    trim: (value: Code, v: number): Code => (isPartial(v) ? v128.and(value, v128.const(inRow)) : value),
    /** Writes nothing past the row's end. */
    storeInRow(row: Code, value: Code, v: number, offset = 0): Code {
      if (!isPartial(v)) return v128.store(row, value, offset + 16 * v);
      const store = (lane: number): Code => lanes.storeLane(row, spare, lane, offset + 16 * v + lane * lanes.bytes);
      return [spare.set(value), range(size % lanes.count).map(store)];
    },
  };
}

const item = (base: Code, index: Code, bytes: number): Code => i32.add(base, i32.mul(index, i32.const(bytes)));

function repeat(local: NewLocal, count: number, most: number, body: Code): Code {
  if (count <= most) return range(count).map(() => body);
  return forRange(local("i32"), i32.const(0), i32.const(count), i32.const(1), body);
}

/**
 * Runs `body` for each chain and each t below `count`. The backward sweep takes the last chains first, since their
 * matrices are the likeliest to be in cache still.
 */
function overSteps(
  p: Parameters,
  local: NewLocal,
  chain: Local,
  t: Local,
  count: Code,
  body: Code,
  lastFirst = false,
): Code {
  const [next, last, turn, one] = [local("i32"), local("i32"), local("i32"), i32.const(1)];
  const mirrored = i32.sub(i32.add(p.first, p.end), i32.add(turn, one));
  return forRange(next, p.first, p.end, p.together, [
    last.set(i32.add(next, p.together)),
    last.set(select(i32.lt(last, p.end), last, p.end)),
    forRange(
      t,
      i32.const(0),
      count,
      one,
      forRange(turn, next, last, one, [chain.set(lastFirst ? mirrored : turn), body]),
    ),
  ]);
}

function markFaults(faults: Code, chain: Code, found: Code): Code {
  return when(v128.anyTrue(found), i32.store(item(faults, chain, 4), i32.const(1)));
}

export const FORWARD: KernelFamily = kernelFamily((lanes, variant) =>
  func(PARAMETERS, (p, local) => {
    const { size, hasEmissions, vectors, rowBytes, vectorBytes, trim } = layoutOf(lanes, variant, local);
    const [t, chain, step, state, alpha, row, entry] = range(7).map(() => local("i32"));
    const [x, largest, least, leastSum, small, found] = range(6).map(() => local("v128"));
    const sums = range(HELD).map(() => local("v128"));
    const groups = range(Math.ceil(vectors.length / HELD)).map((g) => vectors.slice(g * HELD, (g + 1) * HELD));
    const emit = (sum: Local, v: number): Code => [
      v128.store(item(p.predicted, state, vectorBytes), sum.tee(trim(sum, v)), 16 * v),
      sum.set(lanes.mul(sum, v128.load(item(p.emissions, step, rowBytes), 16 * v))),
    ];
    const product = groups.map((group) => [
      group.map((_, i) => sums[i].set(lanes.const(0))),
      row.set(hasEmissions ? p.matrices : item(p.matrices, step, size * rowBytes)),
      entry.set(i32.sub(alpha, i32.const(vectorBytes))),
      repeat(local, size, UNROLLED_ROWS, [
        x.set(lanes.loadSplat(entry)),
        group.map((v, i) => sums[i].set(lanes.multiplyAdd(x, v128.load(row, 16 * v), sums[i]))),
        [advance(row, i32.const(rowBytes)), advance(entry, i32.const(lanes.bytes))],
      ]),
      // A sum that is small but not 0 could round to 0 with its emission or, unchecked, to a denormal.
      hasEmissions ? group.map((v, i) => [check(trim(sums[i], v), trim(sums[i], v), leastSum), emit(sums[i], v)]) : [],
      group.map((v, i) => v128.store(alpha, trim(sums[i], v), 16 * v)),
    ]);
    function check(scaled: Code, unscaled: Code, bound: Code = least): Code {
      const isLost = v128.and(small.tee(lanes.lt(lanes.abs(scaled), bound)), lanes.ne(unscaled, lanes.const(0)));
      return found.set(v128.or(found, isLost));
    }
    const unit = unitOf(lanes);
    const rescale = [
      largest.set(vectors.reduce((most, v) => lanes.max(most, lanes.abs(v128.load(alpha, 16 * v))), lanes.const(1))),
      acrossLanes(lanes, largest, lanes.max),
      lanes.storeLane(item(p.scales, state, lanes.bytes), largest.tee(inverseScale(lanes, largest, unit)), 0),
      vectors.map((v) => [
        check(x.tee(lanes.mul(v128.load(alpha, 16 * v), largest)), v128.load(alpha, 16 * v)),
        // A marked chain goes on without its small states, which would become denormals, and slow.
        v128.store(alpha, v128.andNot(x, small), 16 * v),
      ]),
    ];
    const one = i32.const(1);
    return [
      least.set(lanes.splat(lanes.scalar.fromI32(p.checked))),
      leastSum.set(select(p.checked, least, lanes.const(lanes.precision === "f32" ? 2 ** 24 : 2 ** 53))),
      overSteps(p, local, chain, t, i32.add(p.steps, one), [
        step.set(i32.sub(i32.add(i32.mul(chain, p.steps), t), one)),
        alpha.set(item(p.alphas, state.tee(i32.add(i32.add(step, chain), one)), vectorBytes)),
        found.set(lanes.const(0)),
        [when(t, product), rescale, markFaults(p.faults, chain, found)],
      ]),
    ];
  }),
);

/** The totals of as many vectors as there are lanes, one in each lane. */
function totalsOf(lanes: Lanes, local: NewLocal, vectors: readonly Code[]): Code {
  const fold = (a: Code, b: Code, low: number[], high: number[]): Code =>
    lanes.add(v128.shuffle(a, b, low), v128.shuffle(a, b, high));
  const halves = (a: Code, b: Code): Code => fold(a, b, [0, 1, 4, 5], [2, 3, 6, 7]);
  if (lanes.count === 2) return halves(vectors[0], vectors[1]);
  const pairs = [local("v128"), local("v128")];
  return [
    pairs.map((pair, k) => pair.set(fold(vectors[2 * k], vectors[2 * k + 1], [0, 4, 1, 5], [2, 6, 3, 7]))),
    halves(pairs[0], pairs[1]),
  ];
}

/** Leaves each α divided by the unit, and in `betas` the β before the first step, without the start's scale. */
export const BACKWARD: KernelFamily = kernelFamily((lanes, variant) =>
  func(PARAMETERS, (p, local) => {
    const { size, hasEmissions, vectors, rowBytes, vectorBytes, trim, storeInRow } = layoutOf(lanes, variant, local);
    const [t, chain, step, state, alpha, beta, scaled, row, slopes, done] = range(10).map(() => local("i32"));
    const [x, b, scale, least, small, found] = range(6).map(() => local("v128"));
    const [sums, entries] = [0, 1].map(() => range(lanes.count).map(() => local("v128")));
    const unit = unitOf(lanes);
    const inUnits = (value: Code): Code => lanes.mul(value, lanes.const(1 / unit));
    const prepare = vectors.map((v) => [
      v128.store(alpha, inUnits(v128.load(alpha, 16 * v)), 16 * v),
      x.set(lanes.mul(b.tee(v128.load(beta, 16 * v)), scale)),
      hasEmissions
        ? [
            storeInRow(slopes, lanes.mul(inUnits(v128.load(scaled, 16 * v)), x), v),
            x.set(trim(lanes.mul(x, b.tee(v128.load(item(p.emissions, step, rowBytes), 16 * v))), v)),
            b.set(v128.and(b, lanes.ne(v128.load(beta, 16 * v), lanes.const(0)))),
          ]
        : [],
      small.set(lanes.lt(lanes.abs(x), lanes.const(1 / unit))),
      found.set(v128.or(found, v128.and(v128.and(small, least), lanes.ne(b, lanes.const(0))))),
      found.set(v128.or(found, lanes.gt(lanes.abs(x), lanes.const(unit)))),
      v128.store(scaled, v128.andNot(x, small), 16 * v),
    ]);
    /** The next `count` rows, which give one vector of the earlier β. */
    const rows = (count: number): Code => [
      sums.map((sum) => sum.set(lanes.const(0))),
      hasEmissions
        ? []
        : range(count).map((r) => entries[r].set(lanes.loadSplat(i32.add(alpha, done), r * lanes.bytes))),
      vectors.map((v) => [
        b.set(v128.load(scaled, 16 * v)),
        range(count).map((r) => [
          sums[r].set(lanes.multiplyAdd(trim(v128.load(row, r * rowBytes + 16 * v), v), b, sums[r])),
          hasEmissions ? [] : storeInRow(slopes, lanes.mul(entries[r], b), v, r * rowBytes),
        ]),
      ]),
      v128.store(i32.add(beta, done), totalsOf(lanes, local, sums)),
      [row, slopes].map((address) => advance(address, i32.const(count * rowBytes))),
      advance(done, i32.const(16)),
    ];
    const [zero, one] = [i32.const(0), i32.const(1)];
    return [
      least.set(lanes.ne(lanes.splat(lanes.scalar.fromI32(p.checked)), lanes.const(0))),
      overSteps(
        p,
        local,
        chain,
        t,
        p.steps,
        [
          step.set(i32.sub(i32.mul(i32.add(chain, one), p.steps), i32.add(t, one))),
          alpha.set(item(p.alphas, state.tee(i32.add(step, chain)), vectorBytes)),
          scale.set(lanes.loadSplat(item(p.scales, state, lanes.bytes), lanes.bytes)),
          beta.set(item(p.betas, chain, 2 * vectorBytes)),
          scaled.set(i32.add(hasEmissions ? item(p.predicted, state, vectorBytes) : beta, i32.const(vectorBytes))),
          row.set(hasEmissions ? p.matrices : item(p.matrices, step, size * rowBytes)),
          slopes.set(item(p.gradient, step, hasEmissions ? rowBytes : size * rowBytes)),
          [found.set(lanes.const(0)), prepare, markFaults(p.faults, chain, found), done.set(zero)],
          repeat(local, Math.floor(size / lanes.count), 2, rows(lanes.count)),
          size % lanes.count ? rows(size % lanes.count) : [],
        ],
        true,
      ),
    ];
  }),
);
