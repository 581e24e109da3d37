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

/** [steps, symbols]: the share of the trees that vote for each symbol. */
export function votesOf(forest: Forest, steps: Matrix, chosen: ArrayLike<number>, symbols: number): Float32Array {
  const { roots, feature, threshold, right } = forest;
  const { data, shape } = steps;
  const votes = new Float32Array(chosen.length * symbols);
  for (const root of roots) {
    for (let i = 0; i < chosen.length; i++) {
      const at = chosen[i] * shape[1];
      let node = root;
      while (feature[node] >= 0) node = data[at + feature[node]] <= threshold[node] ? node + 1 : right[node];
      votes[i * symbols + right[node]] += 1 / roots.length;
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
