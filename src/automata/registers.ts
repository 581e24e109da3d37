import { type Diagram, type Diagrams, FALSE, leaf, TRUE } from "./diagrams.ts";
import { scratch } from "./scratch.ts";
import { Triples } from "./triples.ts";

/** How one family of levels is read: values that no guard tells apart share a cell. */
export interface Cells {
  /** The family's first level. */
  readonly first: number;
  /** The cell of each level's value. All other values are in the last cell. */
  readonly cellOfLevel: readonly number[];
  readonly count: number;
  /** The register of cell 0. */
  readonly register: number;
}

/** Guards as the sums of products that a `ChainGraph` computes. */
export class Registers {
  readonly inputs: Cells[] = [];
  readonly nodeStart: number[] = [0];
  readonly termLeft: number[] = [];
  readonly termRight: number[] = [];
  readonly firstLeaf: number;
  readonly #guards: Diagrams;
  readonly #registerOfNode: Int32Array;
  readonly #inputOfLevel: Cells[] = [];
  /** Sums of cells that exist already. */
  readonly #registerOfCells = new Map<number | string, number>();
  #count = 1;

  /** Diagrams may end in `leafCount` other leaves, whose values the caller puts in the registers after the cells'. */
  constructor(guards: Diagrams, used: readonly Diagram[], leafCount = 0) {
    this.#guards = guards;
    this.#registerOfNode = scratch(guards.count);
    const heads = this.#headsOfChains(used);
    this.#findCells(heads);
    this.firstLeaf = this.#count;
    this.#count += leafCount;
    for (const head of heads) this.#registerOfNode[head] = this.#addChain(head);
  }

  of(guard: Diagram): number {
    return guard >= 0 ? this.#registerOfNode[guard] : guard === TRUE ? 0 : this.firstLeaf + leaf(guard);
  }

  /** The nodes at which some guard begins to test a variable, each after those that it leads to. */
  #headsOfChains(used: readonly Diagram[]): Diagram[] {
    const guards = this.#guards;
    const isHead = scratch(guards.count);
    const mark = (diagram: Diagram): void => {
      if (diagram >= 0) isHead[diagram] = 1;
    };
    for (const guard of used) mark(guard);
    const heads: Diagram[] = [];
    for (let head = guards.count - 1; head >= 0; head--) {
      if (!isHead[head]) continue;
      heads.push(head);
      mark(guards.otherwise(head));
      for (let node = head; node !== guards.otherwise(head); node = guards.low(node)) {
        guards.budget.spend(1);
        mark(guards.high(node));
      }
    }
    return heads.reverse();
  }

  #findCells(heads: readonly Diagram[]): void {
    const guards = this.#guards;
    const { familyEnds } = guards;
    // Levels share a cell if every chain sends them the same way. Those that no chain lists keep the history -1.
    const histories = new Triples(guards.budget);
    const history = familyEnds.map(() => -1);
    for (const head of heads) {
      for (let node = head; node !== guards.otherwise(head); node = guards.low(node)) {
        const level = guards.level(node);
        const alone = familyEnds[level] === level + 1 && (level === 0 || familyEnds[level - 1] === level);
        history[level] = alone ? 0 : histories.intern(history[level], head, guards.high(node));
      }
    }
    for (let first = 0; first < familyEnds.length; first = familyEnds[first]) {
      const family = history.slice(first, familyEnds[first]);
      const cells = new Map<number, number>();
      for (const past of family) if (past >= 0 && !cells.has(past)) cells.set(past, cells.size);
      const cellOfLevel = family.map((past) => cells.get(past) ?? cells.size);
      const input = { first, cellOfLevel, count: cells.size + 1, register: this.#count };
      for (const _ of family) this.#inputOfLevel.push(input);
      if (cells.size === 0) continue;
      this.inputs.push(input);
      this.#count += input.count;
    }
  }

  /** Σ over the chain's branches of P(the cells that take it) × the branch's own register. */
  #addChain(head: Diagram): number {
    const guards = this.#guards;
    const input = this.#inputOfLevel[guards.level(head)];
    const otherwise = guards.otherwise(head);
    if (input.count === 2) {
      const terms = [input.register, guards.high(head), input.register + 1, otherwise];
      return this.#addSum(terms.slice(terms[1] === FALSE ? 2 : 0, otherwise === FALSE ? 2 : 4));
    }
    const rangesOfBranch = new Map<Diagram, number[]>();
    let next = 0;
    const take = (branch: Diagram, end: number): void => {
      if (end <= next) return;
      const ranges = rangesOfBranch.get(branch);
      if (ranges?.at(-1) === next) ranges[ranges.length - 1] = end;
      else if (ranges) ranges.push(next, end);
      else if (branch !== FALSE) rangesOfBranch.set(branch, [next, end]);
      next = end;
    };
    for (let node = head; node !== otherwise; node = guards.low(node)) {
      const cell = input.cellOfLevel[guards.level(node) - input.first];
      take(otherwise, cell);
      take(guards.high(node), cell + 1);
    }
    take(otherwise, input.count);
    const terms: number[] = [];
    for (const [branch, ranges] of rangesOfBranch) terms.push(this.#addRanges(input, ranges), branch);
    return this.#addSum(terms);
  }

  /** Sums ranges of cells from aligned blocks, which guards share: "all but one of n classes" takes log n terms. */
  #addRanges(input: Cells, ranges: readonly number[]): number {
    const terms: number[] = [];
    for (let i = 0; i < ranges.length; i += 2) {
      for (let from = ranges[i], width = 1; from < ranges[i + 1]; from += width) {
        for (width = 1; from % (2 * width) === 0 && from + 2 * width <= ranges[i + 1]; ) width *= 2;
        terms.push(this.#addBlock(input.register + from, width), TRUE);
      }
    }
    return this.#addOnce(`${terms}`, () => terms);
  }

  #addBlock(first: number, width: number): number {
    if (width === 1) return first;
    const half = width / 2;
    // No two aligned blocks have the same middle.
    return this.#addOnce(first + half, () => [
      this.#addBlock(first, half),
      TRUE,
      this.#addBlock(first + half, half),
      TRUE,
    ]);
  }

  #addOnce(key: number | string, terms: () => number[]): number {
    if (!this.#registerOfCells.has(key)) this.#registerOfCells.set(key, this.#addSum(terms()));
    return this.#registerOfCells.get(key) as number;
  }

  /** Each term is a register and then a guard, to be multiplied. */
  #addSum(terms: readonly number[]): number {
    if (terms.length === 2 && terms[1] === TRUE) return terms[0];
    this.#guards.budget.spend(terms.length);
    for (let i = 0; i < terms.length; i += 2) {
      this.termLeft.push(terms[i]);
      this.termRight.push(this.of(terms[i + 1]));
    }
    this.nodeStart.push(this.termLeft.length);
    return this.#count++;
  }
}
