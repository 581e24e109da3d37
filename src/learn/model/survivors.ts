import { TempogradError } from "../../errors.ts";
import type { Trellis } from "../../kernels/trellis.ts";
import { argmax } from "../../statistics.ts";

/** The last run of a path. Paths share the runs that they have in common. */
interface Token {
  readonly symbol: number;
  readonly start: number;
  /** Cut off once it is no longer needed. */
  before?: Token;
}

/**
 * The best path into each state of a trellis whose columns are symbols, by token passing (Young, Russell and Thornton,
 * 1989). A path is a list of runs, not of steps, so a run of any length takes the same memory.
 */
export class Survivors {
  #steps = 0;
  readonly #trellis: Trellis;
  #best: Float64Array;
  #tokens: (Token | undefined)[];
  /** Room for the next step. */
  #next: Float64Array;
  #nextTokens: (Token | undefined)[];
  readonly #edges: Int32Array;
  /** The latest token of each symbol. */
  readonly #made: Token[] = [];

  constructor(trellis: Trellis) {
    const { stateCount } = trellis.graph;
    this.#trellis = trellis;
    [this.#best, this.#next] = [new Float64Array(stateCount).fill(-Infinity, 1), new Float64Array(stateCount)];
    [this.#tokens, this.#nextTokens] = [Array(stateCount).fill(undefined), Array(stateCount).fill(undefined)];
    this.#edges = new Int32Array(stateCount);
  }

  step(scores: Float64Array): void {
    const { edgeFrom, edgeGuard } = this.#trellis.graph;
    const start = this.#steps++;
    const next = this.#next;
    const tokens = this.#nextTokens;
    const edges = this.#edges;
    this.#trellis.extend(this.#best, next, scores, edges);
    for (let state = 0; state < next.length; state++) {
      const symbol = edgeGuard[edges[state]];
      const before = this.#tokens[edgeFrom[edges[state]]];
      if (next[state] === -Infinity) tokens[state] = undefined;
      else if (before?.symbol === symbol) tokens[state] = before;
      else {
        // Paths that begin the same run in different states must be seen to agree.
        const made = this.#made[symbol];
        if (made?.start !== start || made.before !== before) this.#made[symbol] = { symbol, start, before };
        tokens[state] = this.#made[symbol];
      }
    }
    this.#next = this.#best;
    this.#nextTokens = this.#tokens;
    this.#best = next;
    this.#tokens = tokens;
  }

  /** How many steps all paths agree on, so that no later step can change them. It forgets the runs before `from`. */
  agreed(from: number): number {
    const leader = this.#leader();
    let agreed = this.#steps;
    for (const token of this.#tokens) {
      for (let a = token, b: Token | undefined = token && leader; a !== b; ) {
        const later = (!b || (a && a.start > b.start) ? a : b) as Token;
        agreed = Math.min(agreed, later.start);
        if (later === a) a = later.before;
        else b = later.before;
      }
    }
    for (let token of this.#tokens) {
      while (token && token.start > from) token = token.before;
      if (token) token.before = undefined;
    }
    return agreed;
  }

  /** The symbols of the steps [from, to) on the best path so far. */
  symbols(from: number, to: number): Int32Array {
    const symbols = new Int32Array(to - from);
    for (let token = this.#leader(), end = to; end > from; token = token.before as Token) {
      if (token.start >= end) continue;
      symbols.fill(token.symbol, Math.max(0, token.start - from), end - from);
      end = token.start;
    }
    return symbols;
  }

  /** The copy shares its past with this, so it must not call `agreed`. */
  copy(): Survivors {
    const copy = new Survivors(this.#trellis);
    [copy.#steps, copy.#best, copy.#tokens] = [this.#steps, this.#best.slice(), this.#tokens.slice()];
    return copy;
  }

  #leader(): Token {
    const token = this.#tokens[argmax(this.#best)];
    if (token) return token;
    throw new TempogradError("bad-value", "The network's output is not finite. Check the size of the frames' numbers.");
  }
}
