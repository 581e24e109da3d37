/** Sparse probability distributions over states, numbered as they are added. */
export class Distributions {
  /** Distribution d has the entries from `starts[d]` up to `starts[d + 1]`. */
  readonly starts: number[] = [0];
  readonly states: number[] = [];
  readonly weights: number[] = [];

  get count(): number {
    return this.starts.length - 1;
  }

  /** Whether each has one state, so that distribution d leads to `states[d]`. */
  get areCertain(): boolean {
    return this.states.length === this.count;
  }

  /** Adds the distribution that leads to `state` for certain. */
  only(state: number): number {
    this.weights.push(1);
    return this.starts.push(this.states.push(state)) - 2;
  }

  /** Adds an entry to the distribution that `close` will finish. */
  push(state: number, weight: number): void {
    this.states.push(state);
    // A product of tiny expiries can underflow, but what can happen must stay possible, or success would look certain.
    this.weights.push(Math.min(1, Math.max(weight, Number.MIN_VALUE)));
  }

  close(): number {
    return this.starts.push(this.states.length) - 2;
  }

  /** `a` with probability `chance`, otherwise `b`. Both must list their states in ascending order, as the result does. */
  mix(chance: number, a: number, b: number): number {
    const { starts, states, weights } = this;
    const endA = starts[a + 1];
    const endB = starts[b + 1];
    for (let i = starts[a], j = starts[b]; i < endA || j < endB; ) {
      const state = j === endB || (i < endA && states[i] < states[j]) ? states[i] : states[j];
      const fromA = i < endA && states[i] === state ? chance * weights[i++] : 0;
      const fromB = j < endB && states[j] === state ? (1 - chance) * weights[j++] : 0;
      this.push(state, fromA + fromB);
    }
    return this.close();
  }
}
