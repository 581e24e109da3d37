/** Walks over decision diagrams that visit each node once, without recursion. */
import { type Diagram, type Diagrams, PENDING } from "./diagrams.ts";
import { grown, NOTHING } from "./scratch.ts";

/** An integer for some of the nodes, and PENDING for the rest. */
class NodeValues {
  protected readonly diagrams: Diagrams;
  /** Each value is stored exclusive-or PENDING, so that a fresh entry reads as PENDING. */
  #values: Int32Array = NOTHING;
  #found: Diagram[] | undefined;

  constructor(diagrams: Diagrams) {
    this.diagrams = diagrams;
  }

  get(node: Diagram): number {
    return node < this.#values.length ? this.#values[node] ^ PENDING : PENDING;
  }

  set(node: Diagram, value: number): void {
    this.#found?.push(node);
    if (node >= this.#values.length) this.#values = grown(this.#values, this.diagrams.count + 64);
    this.#values[node] = value ^ PENDING;
  }

  /** Forgets every value, in time proportional to the number set since it was last called. */
  forget(): void {
    for (const node of this.#found ?? this.#values.keys()) this.#values[node] = 0;
    this.#found = [];
  }
}

/** Computes an integer for each node from those of its two branches, once, however many diagrams share the node. */
export class Fold extends NodeValues {
  readonly #boundary: number;
  readonly #atBoundary: (diagram: Diagram) => number;
  readonly #combine: (level: number, low: number, high: number) => number;

  /** Diagrams at the level `boundary` or below are not opened, but given whole to `atBoundary`. */
  constructor(
    diagrams: Diagrams,
    boundary: number,
    atBoundary: (diagram: Diagram) => number,
    combine: (level: number, low: number, high: number) => number,
  ) {
    super(diagrams);
    this.#boundary = boundary;
    this.#atBoundary = atBoundary;
    this.#combine = combine;
  }

  of(diagram: Diagram): number {
    let value = this.#peek(diagram);
    if (value !== PENDING) return value;
    const { diagrams } = this;
    const path = [diagram];
    while (path.length > 0) {
      const node = path[path.length - 1];
      const low = this.#peek(diagrams.low(node));
      const high = low === PENDING ? PENDING : this.#peek(diagrams.high(node));
      if (high === PENDING) {
        path.push(low === PENDING ? diagrams.low(node) : diagrams.high(node));
      } else {
        value = this.#combine(diagrams.level(node), low, high);
        this.set(node, value);
        path.pop();
      }
    }
    return value;
  }

  #peek(diagram: Diagram): number {
    if (diagram < 0) return this.#atBoundary(diagram);
    const known = this.get(diagram);
    if (known !== PENDING || this.diagrams.level(diagram) < this.#boundary) return known;
    const value = this.#atBoundary(diagram);
    this.set(diagram, value);
    return value;
  }
}

/**
 * Replaces each test of Boolean diagrams by a diagram. That commutes with `ite`, so a node whose origin is known takes
 * one `ite` of results that are mostly known already, where going through its branches would take one for each node.
 */
export class Substitution extends NodeValues {
  readonly #combine: (level: number, low: Diagram, high: Diagram) => Diagram;

  /** `combine` gives a node's result from those of its branches. */
  constructor(diagrams: Diagrams, combine: (level: number, low: Diagram, high: Diagram) => Diagram) {
    super(diagrams);
    this.#combine = combine;
  }

  of(diagram: Diagram): Diagram {
    let value = this.#peek(diagram);
    if (value !== PENDING) return value;
    const { diagrams } = this;
    const path = [diagram];
    while (path.length > 0) {
      const node = path[path.length - 1];
      const low = this.#peek(diagrams.low(node));
      const high = this.#peek(diagrams.high(node));
      if (low !== PENDING && high !== PENDING) value = this.#combine(diagrams.level(node), low, high);
      else if (!diagrams.hasOrigin(node)) {
        path.push(low === PENDING ? diagrams.low(node) : diagrams.high(node));
        continue;
      } else {
        const f = this.#peek(diagrams.originOf(node, 0));
        const g = this.#peek(diagrams.originOf(node, 1));
        const h = this.#peek(diagrams.originOf(node, 2));
        if (f === PENDING || g === PENDING || h === PENDING) {
          path.push(diagrams.originOf(node, f === PENDING ? 0 : g === PENDING ? 1 : 2));
          continue;
        }
        value = diagrams.ite(f, g, h);
      }
      this.set(node, value);
      path.pop();
    }
    return value;
  }

  #peek(diagram: Diagram): Diagram {
    return diagram < 0 ? diagram : this.get(diagram);
  }
}
