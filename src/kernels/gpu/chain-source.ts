/**
 * The automaton chain's kernels. `lanes` holds, from `lanesAt`, three numbers a lane: its program, its first row in the
 * window of rows at hand, and its length. `table` holds a stage from `tableAt`. `first` is the output's first step.
 */
import { addProduct, declareWide, exponentiate, loadWide, rescale, returnLog, returnWide } from "./wide.ts";

/** Keeps sums of exponents finite, and with them log P, however large the logits. */
const LEAST_EXPONENT = -1e28;
const ACTIVE = "first + step < lanes[lanesAt + 3 * lane + 2]";

/** Sets `from` and `to` to the ends of the list of terms for `slot`. */
function findList(slot: string, slotCount: string): string {
  return `let list = tableAt + ${slot};
    if (${ACTIVE}) { list += lanes[lanesAt + 3 * lane] * ${slotCount}; }
    const from = tableAt + table[list];
    const to = tableAt + table[list + 1];\n`;
}

function slotOf(slots: string, slot: string, step = "step"): string {
  return `((${step}) * ${slots} + ${slot}) * laneCount + lane`;
}

export const START = "if (slot === 0 && part === 0) { return 1; } return 0;";

/**
 * Rows of logits or probabilities as wide weights. Padding is never read. Each step has its own unit of weight, which
 * normalising cancels: otherwise equal rows would round alike, and their errors add up instead of averaging out.
 */
export const WEIGHTS = `if (slot === 0 || !(${ACTIVE})) { return 1 - part; }
  ${declareWide("weight", "1")}
  if (slot > 1) {
    const column = slot - 2 - width * quotient(slot - 2, width);
    weight = rows[(lanes[lanesAt + 3 * lane + 1] + rowShift + step) * width + column];
    if (!(Math.abs(weight) < infinity)) { return part === 0 ? nan : 0; }
    if (logits > 0) { ${exponentiate("weight")} } else if (slot - 2 >= width) { weight = 1 - weight; }
  }
  weight *= 1 + (first + step - 251 * quotient(first + step, 251)) * ${1 / 251};
  ${returnWide("weight")}`;

/** Adds part of each list, Σ weight × x × y, to `carry`. y's steps are counted from `yFirst`. */
export const STAGE = `${findList("slot", "slotCount")}
  ${declareWide("sum", "0")}
  if (carrying > 0) { sum = carry[i - part]; sumExponent = carry[i - part + 1]; }
  const end = Math.min(to, from + 4 * (skip + most));
  for (let k = from + 4 * skip; k < end; k += 4) {
    ${loadWide("a", "x", slotOf("xSlots", "table[k]"))}
    ${loadWide("b", "y", slotOf("ySlots", "table[k + 1]", "yFirst + step"))}
    ${declareWide("weight", "table[k + 2]", "table[k + 3]")}
    ${addProduct("a", "b", "weight")}
  }
  ${returnWide("sum")}`;

/** Divides each cell by its total. A shader's x / x can miss 1, which would add up over a long trajectory. */
export const NORMALISE = `${findList("slot", "slotCount")}
  if (from === to) { return cells[i]; }
  ${loadWide("cell", "cells", slotOf("slotCount", "slot"))}
  ${loadWide("total", "cells", slotOf("slotCount", "table[from]"))}
  if (cellExponent === totalExponent && 2 * cell > total) { cell = 1 - (total - cell) / total; } else { cell /= total; }
  cellExponent = Math.max(cellExponent - totalExponent, ${LEAST_EXPONENT});
  ${returnWide("cell")}`;

/** A term of the largest exponent in each lane's vector. Should all its states be 0, any exponent serves. */
export const EXPONENT = `${loadWide("x", "vector", "k * laneCount + lane")} term = x === 0 ? -1e38 : xExponent;`;

export const REBASE = "if (part === 0 || vector[i - part] === 0) { return vector[i]; } return vector[i] - peaks[lane];";

export const LOG_P = `${loadWide("p", "totals", "lane")}
  if (rebased > 0) { pExponent += removed[lane]; }
  ${returnLog("p")}`;

/**
 * Writes a tile's rows of the gradient over `previous`. With A for an adjoint over P, a probability's derivative is
 * A(its cell) − Σ probability × A. A logit's is that times its probability: a difference of two probabilities, which
 * are held to 1 since exponents are no longer exact far past ±1,000.
 */
export const GRADIENT = `let lane = 0;
  let last = laneCount - 1;
  while (lane < last) {
    const middle = Math.floor(0.5 * (lane + last + 1));
    if (lanes[lanesAt + 3 * middle + 1] + rowShift <= row) { lane = middle; } else { last = middle - 1; }
  }
  const step = row - lanes[lanesAt + 3 * lane + 1] - rowShift;
  if (step < 0 || step >= steps || !(${ACTIVE})) { return previous[i]; }
  ${findList("column", "columnCount")}
  ${loadWide("p", "adjoints", slotOf("slots", "0"))}
  if (from === to || p === 0) { return 0; }
  ${loadWide("own", "adjoints", slotOf("slots", "table[from]"))}
  ${loadWide("mean", "adjoints", slotOf("slots", "table[from + 1]"))}
  ${loadWide("total", "registers", slotOf("slots", "table[from + 2]"))}
  ${loadWide("weight", "weights", slotOf("weightSlots", "1 + logits * (column + 1)"))}
  const shift = Math.max(weightExponent - totalExponent, ${LEAST_EXPONENT});
  ${declareWide("scale", "weight / total / p", "shift - pExponent")}
  ${rescale("scale")}
  let gained = narrow(own * scale, ownExponent + scaleExponent);
  let lost = narrow(mean * scale, meanExponent + scaleExponent);
  if (logits > 0 && gained > 1) { gained = 1; }
  if (logits > 0 && lost > 1) { lost = 1; }
  return gained - lost;`;
