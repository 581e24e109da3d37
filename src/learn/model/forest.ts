import type { Matrix } from "../features/matrix.ts";

/**
 * Decision trees, with their nodes in depth-first order. A step goes to the next node if its `feature` is at most the `threshold`, and otherwise
 * to node `right`. A leaf has the feature −1, and its symbol as `right`.
 */
export interface Forest {
  readonly roots: Int32Array;
  readonly feature: Int32Array;
  readonly threshold: Float32Array;
  readonly right: Int32Array;
}

/** A forest laid out for walking, with room for one step's features and for the node that each tree has reached. */
interface Walk {
  /** Two integers a node: its threshold's rank, and its feature in the lowest `bits` of the way to its right branch. A leaf has its symbol and −1. */
  readonly nodes: Int32Array;
  readonly bits: number;
  readonly ranks: Int32Array;
  readonly reached: Int32Array;
}

const FLOAT = new Float32Array(1);
const BITS = new Int32Array(FLOAT.buffer);
const walks = new WeakMap<Forest, Walk>();

/** An integer that sorts as the float does. Adding 0 makes −0 equal to 0. */
function rankOf(x: number): number {
  FLOAT[0] = x + 0;
  return BITS[0] ^ ((BITS[0] >> 31) & 0x7fffffff);
}

function walkOf({ roots, feature, threshold, right }: Forest, width: number): Walk {
  const [nodes, bits] = [new Int32Array(2 * feature.length), 32 - Math.clz32(width)];
  for (let node = 0; node < feature.length; node++) {
    const isLeaf = feature[node] < 0;
    nodes[2 * node] = isLeaf ? right[node] : rankOf(threshold[node]);
    nodes[2 * node + 1] = isLeaf ? -1 : ((right[node] - node - 1) << bits) | feature[node];
  }
  return { nodes, bits, ranks: new Int32Array(width), reached: new Int32Array(roots.length) };
}

/**
 * [steps, symbols]: the share of the trees that vote for each symbol. The trees go down side by side, and choose by
 * arithmetic, so that the processor waits neither for one node after another nor on a branch that it cannot predict.
 */
export function votesOf(forest: Forest, steps: Matrix, chosen: ArrayLike<number>, symbols: number): Float32Array {
  const [{ roots }, { data, shape }] = [forest, steps];
  const width = shape[1];
  if (!walks.has(forest)) walks.set(forest, walkOf(forest, width));
  const { nodes, bits, ranks, reached } = walks.get(forest) as Walk;
  const mask = (1 << bits) - 1;
  const share = 1 / roots.length;
  const votes = new Float32Array(chosen.length * symbols);
  for (let i = 0; i < chosen.length; i++) {
    for (let k = 0; k < width; k++) ranks[k] = rankOf(data[chosen[i] * width + k]);
    for (let k = 0; k < roots.length; k++) reached[k] = 2 * roots[k];
    for (let open = roots.length, kept = 0; open > 0; open = kept, kept = 0) {
      for (let k = 0; k < open; k++) {
        const at = reached[k];
        const test = nodes[at + 1];
        if (test < 0) votes[i * symbols + nodes[at]] += share;
        else reached[kept++] = at + 2 + (((test >> bits) << 1) & (+(ranks[test & mask] <= nodes[at]) - 1));
      }
    }
  }
  return votes;
}

/** The trees of several forests, as one. */
export function joinForests(forests: readonly Forest[]): Forest {
  const [roots, feature, threshold, right]: number[][] = [[], [], [], []];
  for (const forest of forests) {
    const offset = feature.length;
    for (const root of forest.roots) roots.push(offset + root);
    for (const [node, tested] of forest.feature.entries()) {
      feature.push(tested);
      threshold.push(forest.threshold[node]);
      right.push(forest.right[node] + (tested < 0 ? 0 : offset));
    }
  }
  return forestOf({ roots, feature, threshold, right });
}

export function forestOf({ roots, feature, threshold, right }: Record<keyof Forest, ArrayLike<number>>): Forest {
  return {
    roots: Int32Array.from(roots),
    feature: Int32Array.from(feature),
    threshold: Float32Array.from(threshold),
    right: Int32Array.from(right),
  };
}
