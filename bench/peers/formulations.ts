/** The jobs for JavaScript peers, written once over an adapter. bench/peers/chains.py explains the formulations. */
import type { ChainJob, MatrixChainJob, TrainingBatch, TrainingJob } from "../harness/jobs.ts";
import type { Contestant, Formulation, Shaped } from "../harness/protocol.ts";

/** An op may consume its operands, as jax-js's do, so each use but the last goes through `share`. */
export interface Library<T extends { shape: number[] }> {
  array(input: Shaped<Float32Array | Float64Array>): T;
  share(x: T): T;
  constant(x: T): T;
  add(a: T, b: T): T;
  mul(a: T, b: T | number): T;
  div(a: T, b: T): T;
  matmul(a: T, b: T): T;
  log(x: T): T;
  exp(x: T): T;
  relu(x: T): T;
  softmax(x: T): T;
  logSigmoid(x: T): T;
  sum(x: T, axis: number): T;
  reshape(x: T, shape: number[]): T;
  transpose(x: T, axes: number[]): T;
  slice(x: T, start: number, end: number): T;
  unstack(x: T, axis: number): T[];
  concat(parts: T[], axis: number): T;
  /** Functions that take the rows at `indices` from `count` rows, and that sum rows into `count` by those indices. */
  picker(indices: number[], count: number): (x: T) => T;
  summer(indices: number[], count: number): (x: T) => T;
  /** A convolution and 2 × 2 max pooling, over channels-last images. */
  pooledConvolution(x: T, weights: T): T;
  /** Gives f(x) and the gradient of its sum, as typed arrays. */
  withGradient(f: (x: T) => T, x: T): () => Promise<Float32Array[]>;
  /** Gives a function that takes an Adam step on each loss in turn, and gives their values. */
  adam(losses: ((weights: T[]) => T)[], weights: T[], rate: number): () => Promise<number[]>;
}

/** Past these, a call takes the JavaScript peers tens of seconds. */
const MOST_PRODUCTS = 2e9;
const MOST_LOOPED_STEPS = 200;
const MOST_UNROLLED_EDGES = 4000;

function table(rows: number, columns: number, entry: (row: number, column: number) => number): Shaped {
  const data = Float32Array.from({ length: rows * columns }, (_, i) => entry(Math.floor(i / columns), i % columns));
  return { data, shape: [rows, columns] };
}

/** The edges in order of their targets, and the distinct guards, each as its weight for every symbol. */
function edgesOf({ data, shape: [symbols, n] }: ChainJob["parts"][0]["delta"]) {
  const guards = new Map<string, number>();
  const edges: { from: number; to: number; guard: number }[] = [];
  for (let to = 0; to < n; to++) {
    for (let from = 0; from < n; from++) {
      const weights = Array.from({ length: symbols }, (_, s) => data[(s * n + from) * n + to]);
      if (!weights.some(Boolean)) continue;
      if (!guards.has(`${weights}`)) guards.set(`${weights}`, guards.size);
      edges.push({ from, to, guard: guards.get(`${weights}`) as number });
    }
  }
  const rows = [...guards.keys()].map((key) => key.split(",").map(Number));
  return { edges, guards: table(symbols, rows.length, (s, guard) => rows[guard][s]) };
}

export function contestantOf<T extends { shape: number[] }>(lib: Library<T>): Contestant {
  const { share, add, mul, div, matmul, log, sum, reshape, slice } = lib;
  const startOf = (batch: number, n: number): T => lib.array(table(batch, n, (_, state) => +(state === 0)));

  /** `alpha` is [B, n]. */
  function sweep(alpha: T, inputs: T, step: (alpha: T, input: T) => T, final: T): T {
    const totals: T[] = [];
    let current = alpha;
    for (const input of lib.unstack(inputs, 0)) {
      const next = step(current, input);
      const total = reshape(sum(lib.constant(share(next)), 1), [-1, 1]);
      totals.push(share(total));
      current = div(next, total);
    }
    return add(sum(log(lib.concat(totals, 1)), 1), log(sum(mul(current, final), 1)));
  }

  const timesMatrix = (alpha: T, matrix: T): T => sum(mul(reshape(alpha, [...alpha.shape, 1]), matrix), 1);

  /** `matrices` is [T, B, n, n]. */
  function tree(start: T, matrices: T, final: T): T {
    const [, batch, n] = matrices.shape;
    const totals: T[] = [];
    let level = matrices;
    for (let count = level.shape[0]; count > 1; count = level.shape[0]) {
      const rest = count % 2 ? [slice(share(level), count - 1, count)] : [];
      const pairs = reshape(count % 2 ? slice(level, 0, count - 1) : level, [-1, 2, batch, n, n]);
      const [left, right] = lib.unstack(pairs, 1).map((side) => reshape(side, [-1, n, n]));
      const products = reshape(matmul(left, right), [-1, batch, n * n]);
      const total = sum(lib.constant(share(products)), 2);
      totals.push(share(total));
      level = lib.concat([reshape(div(products, reshape(total, [-1, batch, 1])), [-1, batch, n, n]), ...rest], 0);
    }
    const ends = sum(mul(timesMatrix(start, reshape(level, [batch, n, n])), final), 1);
    return add(sum(log(lib.concat(totals, 0)), 0), log(ends));
  }

  const products = { tree, matrix: (start: T, matrices: T, final: T): T => sweep(start, matrices, timesMatrix, final) };

  /** The peer's gradient is time-major; `values` puts the batch first, off the clock. */
  function timeMajor(f: (x: T) => T, x: T): Formulation<Float32Array[]> {
    const [steps, batch, ...rest] = x.shape;
    const width = rest.reduce((a, b) => a * b);
    const entry = (gradient: Float32Array) => (row: number, i: number) =>
      gradient[((row % steps) * batch + Math.floor(row / steps)) * width + i];
    return {
      run: lib.withGradient(f, x),
      values: ([logP, gradient]) => [logP, table(batch * steps, width, entry(gradient)).data],
    };
  }

  /** Each gives a function from symbol probabilities [T × B, S] to log P [B]. */
  function chainsOf({ delta, final, logits }: ChainJob["parts"][0]): Record<string, () => (p: T) => T> {
    const [steps, batch] = logits.shape;
    const [symbols, n] = delta.shape;
    const [start, w] = [startOf(batch, n), lib.array(final)];
    const { edges, guards } = edgesOf(delta);
    const onMatrices = (product: typeof tree) => () => {
      const flat = reshape(lib.array(delta), [symbols, n * n]);
      return (p: T): T => product(share(start), reshape(matmul(p, share(flat)), [steps, batch, n, n]), share(w));
    };
    /** Runs `step` on each step's guards, [guards, B]. It gives the totals that it divided by, and `end` gives α w. */
    const onGuards = (p: T, weights: T, step: (values: T) => T, end: () => T): T => {
      const values = lib.transpose(reshape(matmul(p, share(weights)), [steps, batch, -1]), [0, 2, 1]);
      const totals = lib.unstack(values, 0).map((one) => reshape(step(one), [1, batch]));
      return add(sum(log(lib.concat(totals, 0)), 0), log(end()));
    };
    const ending = (alpha: T): T => sum(mul(alpha, reshape(share(w), [n, 1])), 0);
    return {
      tree: onMatrices(tree),
      matrix: onMatrices(products.matrix),
      vector() {
        const stacked = reshape(lib.transpose(lib.array(delta), [1, 0, 2]), [n, symbols * n]);
        const step = (alpha: T, p: T): T => timesMatrix(p, reshape(matmul(alpha, share(stacked)), [batch, symbols, n]));
        return (p) => sweep(share(start), reshape(p, [steps, batch, symbols]), step, share(w));
      },
      edges() {
        const [weights, first] = [lib.array(guards), lib.array(table(n, batch, (state) => +(state === 0)))];
        const atSources = lib.picker(
          edges.map(({ from }) => from),
          n,
        );
        const atGuards = lib.picker(
          edges.map(({ guard }) => guard),
          guards.shape[1],
        );
        const toTargets = lib.summer(
          edges.map(({ to }) => to),
          n,
        );
        return (p) => {
          let alpha = share(first);
          const step = (values: T): T => {
            const next = toTargets(mul(atSources(alpha), atGuards(values)));
            const total = sum(lib.constant(share(next)), 0);
            alpha = div(next, share(total));
            return total;
          };
          return onGuards(p, weights, step, () => ending(alpha));
        };
      },
      "straight-line"() {
        const weights = lib.array(guards);
        const [zeros, ones] = [0, 1].map((x) => lib.array({ ...table(1, batch, () => x), shape: [batch] }));
        const total = (terms: T[]): T => (terms.length ? terms.reduce((a, b) => add(a, b)) : share(zeros));
        return (p) => {
          let alpha = Array.from({ length: n }, (_, state) => share(state ? zeros : ones));
          const step = (values: T): T => {
            const g = lib.unstack(values, 0);
            const next = alpha.map((_, state) =>
              total(
                edges
                  .filter(({ to }) => to === state)
                  .map(({ from, guard }) => mul(share(alpha[from]), share(g[guard]))),
              ),
            );
            const scale = lib.constant(total(next.map(share)));
            alpha = next.map((mass) => div(mass, share(scale)));
            return scale;
          };
          return onGuards(p, weights, step, () =>
            ending(
              lib.concat(
                alpha.map((mass) => reshape(mass, [1, batch])),
                0,
              ),
            ),
          );
        };
      },
    };
  }

  function chain(job: ChainJob): Record<string, () => Formulation> {
    if (job.parts.length > 1 || job.lengths || job.precision !== "f32") return {};
    const [{ delta, logits }] = job.parts;
    const [steps, batch, width] = logits.shape;
    const [symbols, n] = delta.shape;
    const prepare = (formulation: string): Formulation => {
      const logP = chainsOf(job.parts[0])[formulation]();
      const bits = [1, 0].map((bit) =>
        lib.array(table(width, symbols, (c, s) => +(((s >> (width - 1 - c)) & 1) === bit))),
      );
      const joint = (z: T): T =>
        lib.exp(
          add(matmul(lib.logSigmoid(share(z)), share(bits[0])), matmul(lib.logSigmoid(mul(z, -1)), share(bits[1]))),
        );
      return timeMajor(
        (z) => logP((job.head === "softmax" ? lib.softmax : joint)(reshape(z, [-1, width]))),
        lib.array(logits),
      );
    };
    const edges = edgesOf(delta).edges.length;
    const loops = (products: number): boolean =>
      steps <= MOST_LOOPED_STEPS && steps * batch * products <= MOST_PRODUCTS;
    const fits = {
      vector: loops(symbols * n * n),
      matrix: n <= 16 && loops(symbols * n * n),
      tree: n <= 16 && steps * batch * n ** 3 <= MOST_PRODUCTS,
      edges: loops(edges),
      "straight-line": job.formulations.includes("straight-line") && steps * edges <= MOST_UNROLLED_EDGES,
    };
    return Object.fromEntries(Object.entries(fits).flatMap(([name, ok]) => (ok ? [[name, () => prepare(name)]] : [])));
  }

  function matrixChain(job: MatrixChainJob): Record<string, () => Formulation> {
    const prepare = (product: typeof tree): Formulation => {
      const [v, w] = [lib.array(job.v), lib.array(job.w)];
      return timeMajor(
        (matrices) => product(share(v), matrices, share(w)),
        lib.transpose(lib.array(job.matrices), [1, 0, 2, 3]),
      );
    };
    return { matrix: () => prepare(products.matrix), ...(job.v.shape[1] <= 16 && { tree: () => prepare(tree) }) };
  }

  function network(weights: T[], frames: T): T {
    let x = frames;
    for (let i = 0; i < weights.length; i += 2) {
      const isDense = weights[i].shape.length === 2;
      x = add(
        isDense ? matmul(reshape(x, [x.shape[0], -1]), weights[i]) : lib.pooledConvolution(x, weights[i]),
        weights[i + 1],
      );
      if (i + 2 < weights.length) x = lib.relu(x);
    }
    return x;
  }

  /** Trajectories of one length run together, beside their baselines under q. */
  function lossOf({ lengths, ...batch }: TrainingBatch, beta: number, product: typeof tree): (weights: T[]) => T {
    const [, symbols, n] = batch.delta.shape;
    const frames = lib.array(batch.frames);
    let row = 0;
    const groups = [...new Set(lengths)].map((steps) => {
      const [first, end] = [lengths.indexOf(steps), lengths.lastIndexOf(steps) + 1];
      const size = end - first;
      const final = slice(lib.array(batch.final), first, end);
      row += size * steps;
      return {
        steps,
        size,
        endRow: row,
        delta: reshape(slice(lib.array(batch.delta), first, end), [size, symbols, n * n]),
        final: lib.concat([share(final), final], 0),
        start: startOf(2 * size, n),
        zeros: lib.array(table(size * steps, symbols, () => 0)),
        signs: lib.array({ ...table(2, size, (half) => (half ? beta : -1) / lengths.length), shape: [2 * size] }),
      };
    });
    return (weights) => {
      const all = lib.softmax(network(weights, share(frames)));
      const terms = groups.map(({ steps, size, endRow, delta, final, start, zeros, signs }, g) => {
        const q = add(share(zeros), mul(sum(share(all), 0), 1 / row));
        const p = slice(g < groups.length - 1 ? share(all) : all, endRow - size * steps, endRow);
        const both = lib.concat(
          [p, q].map((rows) => matmul(reshape(rows, [size, steps, symbols]), share(delta))),
          0,
        );
        const matrices = reshape(lib.transpose(both, [1, 0, 2]), [steps, 2 * size, n, n]);
        return sum(mul(product(share(start), matrices, share(final)), share(signs)), 0);
      });
      return terms.reduce((a, b) => add(a, b));
    };
  }

  function training(job: TrainingJob): Record<string, () => Formulation> {
    const prepare = (product: typeof tree): Formulation<number[]> => ({
      run: lib.adam(
        job.batches.map((batch) => lossOf(batch, job.beta, product)),
        job.weights.map(lib.array),
        job.learningRate,
      ),
      values: (losses) => [losses],
    });
    return { tree: () => prepare(tree) };
  }

  return { chain, "matrix-chain": matrixChain, training };
}
