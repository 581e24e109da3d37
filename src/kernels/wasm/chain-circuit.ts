/**
 * One step of the chain, forward and backward, as a circuit of a single operation: a sum of products of registers.
 * The circuit is a table of words, which a kernel either walks at run time or has unrolled into its code.
 */
import type { ChainGraph } from "../program.ts";

/** A sigmoid is the cells of its values false and true. A softmax is the number of values in each cell. */
export type InputShape = { readonly cellOf: readonly number[] } | { readonly sizes: readonly number[] };

/**
 * The table's lists, with the number of words in a record. The table begins with each list's extent, in this order.
 * An extent is two byte offsets into the table, and a register is a byte offset into an array of vectors.
 */
export const LISTS = {
  /** The registers for false and true, then their adjoints. */
  sigmoids: 4,
  /** The extent of a list of cells. */
  softmaxes: 2,
  /**
   * The next three hold sums: a register, the extent of a list of pairs of registers to multiply, and 1 if it has
   * products, which can underflow. The first list, which both sweeps need, also has the totals of states that share a guard.
   */
  guards: 4,
  transitions: 4,
  adjoints: 4,
  /** A state's entry in α, its value after the step, and its first value. */
  alphas: 3,
  /** The same for β, whose step goes back in time. */
  betas: 3,
  /** What the backward sweep needs from the forward one: the cells' probabilities and α. */
  taped: 1,
  /** Pairs: a state's α before the step, and its β there. */
  meeting: 2,
  /** Pairs whose products sum to α·w. */
  ending: 2,
  /** Pairs: each cell and each guard that has products, and its adjoint. */
  exposed: 2,
} as const;
export type ListName = keyof typeof LISTS;

/**
 * A cell's record: its register, its adjoint, the extent of a list of its values' registers, and one for their total.
 * The one value of a cell that has no others uses the cell's register.
 */
export const CELL_WORDS = 5;

/** The size of a register, and so the distance between two. */
export const VECTOR = 16;

export interface Circuit {
  readonly table: Int32Array;
  /** Registers are laid out as: those of the inputs, α, β, constants and sums. */
  readonly inputCount: number;
  readonly stateCount: number;
  readonly registerCount: number;
  /** The register of each constant. */
  readonly constants: ReadonlyMap<number, number>;
  /** The registers that have a column: input by input, and in a softmax cell by cell. A sigmoid has one. */
  readonly values: readonly number[];
}

/** A constant as its register holds it: itself or, if `wide`, a mantissa and an exponent. */
export function partsOf(x: number, wide: boolean): number[] {
  const exponent = Math.floor(Math.log2(x));
  return wide ? [x / 2 ** exponent || 1, exponent] : [x];
}

/** `factors` is a flat list of pairs. */
interface Sum {
  readonly register: number;
  readonly factors: readonly number[];
}

function push<Key>(lists: Map<Key, number[]>, key: Key, a: number, b: number): void {
  const list = lists.get(key);
  if (list) list.push(a, b);
  else lists.set(key, [a, b]);
}

/**
 * Splits M into two sparse factors. A state and a guard choose an *outcome*, a distribution over next states, and the
 * clocks then draw from it. Many choices share an outcome, so the factors have far fewer entries than M has edges.
 */
function outcomesOf(graph: ChainGraph, constant: (x: number) => number): { choices: number[]; draws: number[] }[] {
  const { stateCount, edgeFrom, edgeTo, edgeGuard, edgeWeight } = graph;
  const drawsByChoice = new Map<number, number[]>();
  for (let e = 0; e < edgeFrom.length; e++) {
    push(drawsByChoice, edgeGuard[e] * stateCount + edgeFrom[e], edgeTo[e], constant(edgeWeight[e]));
  }
  const outcomes = new Map<string | number, { choices: number[]; draws: number[] }>();
  drawsByChoice.forEach((draws, choice) => {
    // Most outcomes are one state, and a number is a much faster key than text.
    const key = draws.length === 2 ? (draws[1] / VECTOR) * stateCount + draws[0] : draws.join();
    let outcome = outcomes.get(key);
    if (!outcome) {
      outcome = { choices: [], draws };
      outcomes.set(key, outcome);
    }
    outcome.choices.push(choice % stateCount, Math.floor(choice / stateCount));
  });
  return [...outcomes.values()];
}

/** As `flatMap`, which takes several times as long. A circuit is built for every new formula. */
function joined<T>(items: readonly T[], wordsOf: (item: T, index: number) => readonly number[]): number[] {
  const all: number[] = [];
  for (let i = 0; i < items.length; i++) for (const word of wordsOf(items[i], i)) all.push(word);
  return all;
}

export function buildCircuit(graph: ChainGraph, inputs: readonly InputShape[]): Circuit {
  const { stateCount, nodeStart, termLeft, termRight } = graph;
  let registerCount = 0;
  const allocate = (): number => VECTOR * registerCount++;
  const allocateMany = (count: number): number[] => new Array(count).fill(0).map(allocate);
  const cells = inputs.map((input) =>
    ("sizes" in input ? input.sizes : [1, 1]).map((size) => {
      const register = allocate();
      return {
        register,
        values: size > 1 ? allocateMany(size) : [register],
        pool: size > 1 ? allocate() : 0,
      };
    }),
  );
  const inputCount = registerCount;
  const [alpha, beta] = [allocateMany(stateCount), allocateMany(stateCount)];
  const constants = new Map<number, number>();
  const constant = (x: number): number => constants.get(x) ?? (constants.set(x, allocate()).get(x) as number);
  const [one, zero] = [constant(1), constant(0)];
  const outcomes = outcomesOf(graph, constant);
  const firstSum = VECTOR * registerCount;

  const [guards, transitions, adjoints]: Sum[][] = [[], [], []];
  const newSum = (list: Sum[], factors: readonly number[]): number =>
    list[list.push({ register: allocate(), factors }) - 1].register;
  const sum = (list: Sum[], factors: readonly number[]): number => {
    if (factors.length === 2 && factors.includes(one)) return factors[0] + factors[1] - one;
    return factors.length === 0 ? zero : newSum(list, factors);
  };
  const hasProducts = (factors: readonly number[]): boolean =>
    factors.some((factor, k) => factor !== one && factors[k ^ 1] !== one);
  /** A state vector is overwritten in place, so its next value must not be another of its own registers. */
  const apart = (list: Sum[], register: number): number =>
    register >= alpha[0] && register < one ? newSum(list, [register, one]) : register;

  const guard = [one];
  for (const [i, input] of inputs.entries()) {
    // Swapping two cells is its own inverse.
    for (const k of "cellOf" in input ? input.cellOf : input.sizes.keys()) guard.push(cells[i][k].register);
  }
  for (let node = 0; node + 1 < nodeStart.length; node++) {
    const factors: number[] = [];
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) factors.push(guard[termLeft[k]], guard[termRight[k]]);
    guard.push(sum(guards, factors));
  }
  const totals = new Map<string, number>();
  /** Turns a c + b c into (a + b) c, and puts a + b in `list` unless it is there. */
  const factored = (list: Sum[], factors: readonly number[]): readonly number[] => {
    if (factors.length <= 2) return factors;
    const groups = new Map<number, number[]>();
    for (let k = 0; k < factors.length; k += 2) push(groups, factors[k + 1], factors[k], one);
    const result: number[] = [];
    groups.forEach((terms, common) => {
      if (terms.length === 2) result.push(terms[0], common);
      else if (common === one) for (const word of terms) result.push(word);
      else {
        const key = terms.join();
        if (!totals.has(key)) totals.set(key, newSum(list, terms));
        result.push(totals.get(key) as number, common);
      }
    });
    return result;
  };
  const arrivals = alpha.map((): number[] => []);
  for (const { choices, draws } of outcomes) {
    const factors = choices.map((index, k) => (k % 2 ? guard[index] : alpha[index]));
    const mass = sum(transitions, factored(guards, factors));
    for (let k = 0; k < draws.length; k += 2) arrivals[draws[k]].push(mass, draws[k + 1]);
  }
  const after = arrivals.map((factors) => apart(transitions, sum(transitions, factored(transitions, factors))));

  // Reverse mode: a register's adjoint is a sum of products too, with one term for each use of that register.
  const uses = new Map<number, number[]>();
  const exposed: number[] = [];
  const adjointOf = (register: number): number => sum(adjoints, uses.get(register) ?? []);
  const use = (register: number, adjoint: number, partner: number): void => {
    if (adjoint !== zero && (register < one || register >= firstSum)) push(uses, register, adjoint, partner);
  };
  for (const [state, register] of after.entries()) use(register, beta[state], one);
  for (const list of [transitions, guards]) {
    for (const { register, factors } of list.toReversed()) {
      const adjoint = adjointOf(register);
      for (let k = 0; k < factors.length; k++) use(factors[k], adjoint, factors[k ^ 1]);
      if (list === guards && hasProducts(factors)) exposed.push(register, adjoint);
    }
  }
  const before = alpha.map((register) => apart(adjoints, adjointOf(register)));
  const slopes = cells.map((own) => own.map(({ register }) => adjointOf(register)));

  const words = new Array<number>(2 * Object.keys(LISTS).length).fill(0);
  const append = (list: readonly number[]): number[] => {
    for (const word of list) words.push(word);
    return [4 * (words.length - list.length), 4 * words.length];
  };
  const sums = (list: Sum[]): number[] => {
    const records: number[] = [];
    for (const { register, factors } of list) records.push(register, ...append(factors), +hasProducts(factors));
    return records;
  };
  const lists: Record<ListName, number[]> = {
    sigmoids: joined(cells, ([no, yes], i) => ("cellOf" in inputs[i] ? [no.register, yes.register, ...slopes[i]] : [])),
    softmaxes: joined(cells, (own, i) =>
      "sizes" in inputs[i]
        ? append(joined(own, ({ register, values, pool }, k) => [register, slopes[i][k], ...append(values), pool]))
        : [],
    ),
    guards: sums(guards),
    transitions: sums(transitions),
    ending: joined(alpha, (register, state) => (graph.final[state] ? [register, one] : [])),
    adjoints: sums(adjoints),
    alphas: joined(alpha, (register, state) => [register, after[state], state === 0 ? one : zero]),
    betas: joined(beta, (register, state) => [register, before[state], graph.final[state] ? one : zero]),
    taped: joined(cells, (own) => own.map(({ register }) => register)).concat(alpha),
    meeting: joined(alpha, (register, state) => [register, before[state]]),
    exposed: [...exposed, ...joined(cells, (own, i) => joined(own, ({ register }, k) => [register, slopes[i][k]]))],
  };
  const extents = joined(Object.keys(LISTS), (name) => append(lists[name as ListName]));
  const table = new Int32Array(words);
  table.set(extents);
  const values = joined(cells, (own, i) => joined(own.slice(+("cellOf" in inputs[i])), (cell) => cell.values));
  return { table, inputCount, stateCount, registerCount, constants, values };
}
