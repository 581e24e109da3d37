/**
 * The automaton chain's kernels. `lanes` holds three numbers for each lane: its program, its first row and its length.
 * `table` holds where each program's stage starts, and then the stages. A tile's steps are counted from `first`.
 */
import { COMPLEMENT, UNIT } from "./chain-tables.ts";
import { reductionBody } from "./reductions.ts";
import { LARGEST_FLOAT } from "./source.ts";
import { DOT } from "./sweep.ts";
import {
  addProduct,
  declareWide,
  exponentiate,
  loadWide,
  rescale,
  returnCopy,
  returnLog,
  returnPair,
  returnWide,
} from "./wide.ts";

/** Keeps sums of exponents finite, and with them log P, however large the logits. */
const LEAST_EXPONENT = -1e28;
/** The derivative at a probability of 0 has no bound. It is cut off here, as on the CPU. */
const STEEPEST = 2 ** 120;
const ENDED = "first + step >= lanes[3 * lane + 2]";
const ZERO = returnPair("0");
const STAGE = "const stage = table[lanes[3 * lane]];";

/** Sets `from` and `to` to the ends of a list of the stage. Where the lane's program has no such list, it is empty. */
function findList(list: string): string {
  return `let from = stage; let to = stage;
    if (${list} < table[stage]) { from += table[stage + 1 + ${list}]; to += table[stage + 2 + ${list}]; }\n`;
}

/** Registers are [slot, step, lane]. */
const register = (slot: string, steps = "stepCount"): string => `((${slot}) * ${steps} + step) * laneCount + lane`;
/** Adjoints are computed from the last slot to the first, and lie in that order. */
const adjoint = (slot: string, slots: string): string => register(`${slots} - 1 - ${slot}`);
const EDGE_WEIGHT = declareWide("weight", "table[k + 2]", "table[k + 3]");

/** A slot outside the levels from `lowest` to `highest` is left as it is in `done`. */
const ONLY_LEVELS = `if (from === to) { ${ZERO} }
  const level = table[from];
  if (level < lowest || level > highest) {
    if (fresh > 0) { ${ZERO} }
    ${returnPair("done[i]", "done[i + 1]")}
  }`;

/**
 * Declares the wide `weight` of a value from its `column` and `rule`. Each step has its own unit of weight, which
 * normalising cancels: otherwise equal rows would round alike, and their errors add up instead of averaging out.
 */
const WEIGHT = `${declareWide("weight", "1")}
  if (rule !== ${UNIT}) {
    weight = rows[rowAt + column];
    if (!(Math.abs(weight) <= ${LARGEST_FLOAT})) { weight = nan; }
    else if (logits > 0) { ${exponentiate("weight")} }
    else if (rule === ${COMPLEMENT}) { weight = 1 - weight; }
  }
  weight *= unit;
  ${rescale("weight")}`;

/** `rowShift` is how far the tile's first step is past each lane's first row in `rows`. */
const ROW = `const rowAt = (lanes[3 * lane + 1] + rowShift + step) * width;
  const unit = 1 + (first + step - 251 * quotient(first + step, 251)) * ${1 / 251};`;

/** α at the start, and then β at the end. */
export const ENDS = `${STAGE} ${findList("state")}
  if (side === 0) { ${returnPair("state === 0 ? 1 : 0")} }
  ${returnPair("to - from")}`;

/** Padding is never read. A shader's x / x can miss 1, which would add up over a long trajectory. */
export const REGISTERS = `if (${ENDED}) { ${ZERO} }
  if (slot === 0) { ${returnPair("1")} }
  ${STAGE} ${findList("slot")} ${ONLY_LEVELS}
  ${declareWide("sum", "0")}
  if (level > 1) {
    for (let k = from + 2; k < to; k += 2) {
      ${loadWide("a", "done", register("table[k]"))} ${loadWide("b", "done", register("table[k + 1]"))}
      ${addProduct("a", "b")}
    }
    ${returnWide("sum")}
  }
  ${ROW}
  for (let j = from + 2; j < to; j += 2) {
    const column = table[j];
    const rule = table[j + 1];
    ${WEIGHT} ${addProduct("weight")}
  }
  if (level === 1) {
    ${rescale("sum")}
    ${loadWide("total", "done", register("table[from + 1]"))}
    if (sumExponent === totalExponent && 2 * sum > total) { sum = 1 - (total - sum) / total; } else { sum /= total; }
    sumExponent = Math.max(sumExponent - totalExponent, ${LEAST_EXPONENT});
  }
  ${returnWide("sum")}`;

/** A step of either sweep. Once a lane's trajectory has ended, every state stays. */
export const STEP = `if (${ENDED}) { ${returnCopy("done", "previous + state * laneCount + lane")} }
  ${STAGE} ${findList("state")}
  ${declareWide("sum", "0")}
  for (let k = from; k < to; k += 4) {
    ${loadWide("a", "done", "previous + table[k] * laneCount + lane")}
    ${loadWide("guard", "registers", register("table[k + 1]", "steps"))}
    ${EDGE_WEIGHT} ${addProduct("a", "guard", "weight")}
  }
  ${returnWide("sum")}`;

/** The stage has a list for each pair of the program's own states, which may be fewer than the group's. */
export const MATRICES = `if (${ENDED}) { ${returnPair("source === target ? 1 : 0")} }
  ${STAGE}
  const states = Math.floor(Math.sqrt(table[stage]) + 0.5);
  if (target >= states) { ${ZERO} }
  const pair = source * states + target;
  ${findList("pair")}
  ${declareWide("sum", "0")}
  for (let k = from; k < to; k += 4) {
    ${loadWide("guard", "registers", register("table[k + 1]"))}
    ${EDGE_WEIGHT} ${addProduct("guard", "weight")}
  }
  ${returnWide("sum")}`;

/** P is taken from this step's own α and β, so that dividing by it cancels the rounding that they have gathered. */
export const ADJOINTS = `if (${ENDED}) { ${ZERO} }
  const slot = placeCount - 1 - place;
  ${STAGE} ${findList("slot")} ${ONLY_LEVELS}
  const before = step * states * laneCount + lane;
  const after = before + states * laneCount;
  ${declareWide("sum", "0")}
  if (slot === 0) {
    for (let state = 0; state < states; state++) {
      ${loadWide("a", "alphas", "after + state * laneCount")} ${loadWide("b", "betas", "after + state * laneCount")}
      ${addProduct("a", "b")}
    }
  }
  const uses = from + 2 + table[from + 1];
  for (let k = from + 2; k < uses; k += 4) {
    ${loadWide("a", "alphas", "before + table[k] * laneCount")} ${loadWide("b", "betas", "after + table[k + 1] * laneCount")}
    ${EDGE_WEIGHT} ${addProduct("a", "b", "weight")}
  }
  for (let j = uses; j < to; j += 2) {
    ${loadWide("a", "done", adjoint("table[j]", "placeCount"))} ${loadWide("b", "registers", register("table[j + 1]"))}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

/**
 * A tile's gradient, as [lane, step, column]. With A for an adjoint over P, a probability's derivative is
 * A(its cell) − Σ probability × A. A logit's is that times its probability: a difference of two probabilities, which
 * must be held to 1 since exponents are no longer exact far past ±1,000.
 */
export const GRADIENT = `if (${ENDED}) { return 0; }
  ${STAGE} ${findList("column")}
  ${loadWide("p", "adjoints", adjoint("0", "slots"))}
  if (from === to || p === 0) { return 0; }
  ${loadWide("cell", "adjoints", adjoint("table[from]", "slots"))}
  ${loadWide("mean", "adjoints", adjoint("table[from + 1]", "slots"))}
  ${loadWide("total", "registers", register("table[from + 2]"))}
  ${ROW}
  const rule = ${UNIT} * (1 - logits);
  ${WEIGHT}
  const shift = Math.max(weightExponent - totalExponent, ${LEAST_EXPONENT});
  ${declareWide("scale", "weight / total / p", "shift - pExponent")}
  ${rescale("scale")}
  const most = logits > 0 ? 1 : ${STEEPEST};
  return narrowWithin(cell * scale, cellExponent + scaleExponent, most) -
    narrowWithin(mean * scale, meanExponent + scaleExponent, most);`;

/** Writes the lanes' gradients at their own rows, over `previous` unless the rows are `fresh`. */
export const PLACE = `let lane = 0;
  let last = laneCount - 1;
  while (lane < last) {
    const middle = Math.floor(0.5 * (lane + last + 1));
    if (lanes[3 * middle + 1] <= row) { lane = middle; } else { last = middle - 1; }
  }
  const step = row - lanes[3 * lane + 1];
  if (step >= 0 && step < lanes[3 * lane + 2]) { return slopes[(lane * steps + step) * columnCount + column]; }
  if (fresh > 0) { return 0; }
  return previous[i];`;

/** The largest exponent in each lane's vector. Should all its states be 0, any exponent serves. */
export const PEAKS = reductionBody(
  "max",
  `${loadWide("x", "vector", "k * laneCount + lane")} term = x === 0 ? ${LEAST_EXPONENT * 1e8} : xExponent;`,
);

export const REBASE = `if (vector[i] === 0) { ${ZERO} } ${returnPair("vector[i]", "vector[i + 1] - peaks[lane]")}`;

/** Rounding must not lift log P above 0. */
export const LOG_P = `${DOT} ${rescale("sum")}
  if (rebased > 0) { sumExponent += removed[lane]; }
  if (sum > 0 && (sumExponent > 0 || (sumExponent === 0 && sum > 1))) { return 0; }
  ${returnLog("sum")}`;
