import type { Binding } from "../kernels/program.ts";
import type { Automaton } from "./automaton.ts";
import { type Diagram, Diagrams, LEAF_LEVEL } from "./diagrams.ts";
import type { Distributions } from "./distributions.ts";
import { Fold } from "./folds.ts";
import { asFamilies, bind, type ClaimKind, finalAndLive, inputsRead } from "./lower.ts";
import type { Pfsa } from "./pfsa.ts";
import { Registers } from "./registers.ts";

/**
 * One backward step of an automaton, as sums of products that follow its diagrams. A `ChainGraph` lists edges, of which
 * k independent goals have 3^k; their diagrams have only about k × 2^k nodes.
 *
 * Register 0 holds 1. Then come the cells' probabilities, a register for each distribution, which holds the mean value
 * of the states that it leads to, and the nodes, each computed as in a `ChainGraph`.
 */
export interface StepCircuit {
  readonly bindings: readonly Binding[];
  /** The register of each input's cell 0. */
  readonly firstCells: readonly number[];
  readonly firstLeaf: number;
  readonly distributions: Distributions;
  readonly nodeStart: Int32Array;
  readonly termLeft: Int32Array;
  readonly termRight: Int32Array;
  /** The register that holds each state's value, or −1 if the claim cannot be met by leaving that state. */
  readonly roots: Int32Array;
  /** The same for the start on the first step, when nothing is certain yet. */
  readonly firstRoot: number;
  readonly final: readonly boolean[];
}

/** Edges are worth listing until the states' diagrams, taken apart, have this many nodes, and so many for each shared one. */
const MOST_NODES_APART = 2 ** 18;
const MOST_SHARING = 10;

const dense = new WeakMap<Automaton, boolean>();

/** Whether its edges are so many more than its nodes that a `ChainGraph` would take seconds and gigabytes to set up. */
export function isDense(automaton: Automaton): boolean {
  const { transitions, diagrams } = automaton;
  let left = Math.max(MOST_NODES_APART, MOST_SHARING * diagrams.count);
  if (transitions.length * diagrams.count <= left) return false;
  if (!dense.has(automaton)) {
    const seenFrom = new Int32Array(diagrams.count).fill(-1);
    for (let state = 0; state < transitions.length && left >= 0; state++) {
      for (const pending = [transitions[state]]; pending.length > 0; ) {
        const node = pending.pop() as Diagram;
        if (node < 0 || seenFrom[node] === state) continue;
        seenFrom[node] = state;
        left--;
        pending.push(diagrams.low(node), diagrams.high(node));
      }
    }
    dense.set(automaton, left < 0);
  }
  return dense.get(automaton) as boolean;
}

export function stepCircuitOf(pfsa: Pfsa, kind: ClaimKind): StepCircuit {
  const { automaton, alphabet } = pfsa;
  const { distributions, transitions, start } = automaton;
  const [final, live] = finalAndLive(automaton, kind);
  const budget = pfsa.source.budget();
  const reduced = new Diagrams(alphabet.familyEnds, budget, automaton.diagrams.count);
  const copy = new Fold(automaton.diagrams, LEAF_LEVEL, Number, (level, low, high) => reduced.node(level, low, high));
  const copies = transitions.map((root) => copy.of(root));
  budget.renew();
  const [families, roots] = asFamilies(reduced, copies, alphabet.inputs);
  budget.renew();
  const registers = new Registers(families, roots, distributions.count);
  const registerOf = (state: number): number => (live?.[state] ? registers.of(roots[state]) : -1);
  return {
    bindings: inputsRead(registers, alphabet.inputs).map(({ index, cells }) =>
      bind(alphabet, alphabet.inputs[index], cells),
    ),
    firstCells: registers.inputs.map(({ register }) => register),
    firstLeaf: registers.firstLeaf,
    distributions,
    nodeStart: new Int32Array(registers.nodeStart),
    termLeft: new Int32Array(registers.termLeft),
    termRight: new Int32Array(registers.termRight),
    roots: Int32Array.from(roots, (_, state) => (kind === "completes" && final[state] ? -1 : registerOf(state))),
    firstRoot: registerOf(start),
    final,
  };
}
