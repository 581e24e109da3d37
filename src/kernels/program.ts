/**
 * The lowered form of a (PFSA, claim) pair, which every back end runs or translates:
 *
 *   P = e₀ᵀ (∏ₜ Mₜ) w,   Mₜ[from, to] = Σ over edges of weight × guardₜ
 */

import type { FloatArray, Precision } from "../arrays.ts";

/** A categorical variable, and where its numbers lie in a row of logits or probabilities. */
export interface Variable {
  readonly column: number;
  /** The number of values. A softmax variable has a column for each. */
  readonly size: number;
  /** A sigmoid variable has one column, for its value 1 (true); value 0 is false. */
  readonly kind: "softmax" | "sigmoid";
}

export interface RowLayout {
  readonly width: number;
  readonly variables: readonly Variable[];
}

/**
 * The part of a program that names no proposition, so that formulas equal up to renaming share one kernel.
 *
 * It reads a few inputs. Each is a variable whose values are partitioned into *cells*, the values that the automaton
 * cannot tell apart: `F(a & F b)` over 1,000 exclusive classes has one input of three cells.
 *
 * Guards are computed at each step into registers: register 0 holds 1, then come the cells' probabilities, input by
 * input, and then the nodes. Node i is Σ register[termLeft[k]] × register[termRight[k]] for k from nodeStart[i] up to
 * nodeStart[i + 1], over earlier registers only. A node's terms are disjoint events and a term's two factors read
 * different inputs, so each register is the probability of a set of symbols, found without subtracting.
 */
export interface ChainGraph {
  /** Equal for graphs that are equal in every other field. */
  readonly key: string;
  /** The number of cells of each input; at least two. */
  readonly cellCounts: Int32Array;
  readonly nodeStart: Int32Array;
  readonly termLeft: Int32Array;
  readonly termRight: Int32Array;
  /** State 0 is the start, and every state can reach a final one. No state at all means an impossible claim. */
  readonly stateCount: number;
  /** Edges are sorted by `edgeTo`. Several may join the same two states, under different guards. */
  readonly edgeFrom: Int32Array;
  readonly edgeTo: Int32Array;
  /** A register. */
  readonly edgeGuard: Int32Array;
  /** In (0, 1], and possibly too small for f32. */
  readonly edgeWeight: Float64Array;
  /** w: 1 for the states in which a trajectory that meets the claim ends. */
  readonly final: Uint8Array;
}

/** Ties one input of a graph to a variable of the row. */
export interface Binding {
  readonly variable: number;
  /** For each of the variable's values, its cell, counted from 0 within this input. No cell is empty. */
  readonly cellOf: Int32Array;
}

/** Runs in order, each of one value of a softmax variable. No two optional runs are neighbours. */
export interface Transcript {
  readonly variable: number;
  readonly values: readonly number[];
  readonly optional: readonly boolean[];
}

export interface ChainProgram {
  readonly graph: ChainGraph;
  /** One for each of the graph's inputs, all to different variables. */
  readonly bindings: readonly Binding[];
  /** Present if the graph is just this list's, for a back end that has a faster way with those. */
  readonly transcript?: Transcript;
}

/** Trajectories as disjoint runs of rows in one [rows, width] array. Other rows are never read, and their gradient is 0. */
export interface ChainBatch {
  readonly layout: RowLayout;
  readonly input: "logits" | "probs";
  /** These three have an entry for each trajectory. */
  readonly programs: readonly ChainProgram[];
  readonly starts: Int32Array;
  readonly lengths: Int32Array;
}

/** How far from 1 probabilities may sum: room for f32 or for four decimal places, but not for unnormalised scores. */
export const SUM_TOLERANCE = 1e-3;

/** The least and the most that a row may hold. A trajectory with anything else, NaN included, has a log P of NaN. */
export function rangeOf(input: ChainBatch["input"], precision: Precision): [least: number, most: number] {
  const largest = precision === "f32" ? 3.4028235e38 : Number.MAX_VALUE;
  return input === "probs" ? [0, 1 + SUM_TOLERANCE] : [-largest, largest];
}

/** log P as it goes into `array`: rounding must not lift it above 0, nor turn a possible claim's into −∞. */
export function storedLogP(logP: number, array: FloatArray): number {
  return logP === -Infinity ? logP : Math.min(0, Math.max(logP, array instanceof Float32Array ? -3.4e38 : logP));
}
