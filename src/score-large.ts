/** Scores claims whose automata have too many edges for the kernels, by following their diagrams in log space. */

import type { FloatArray } from "./arrays.ts";
import { isPastLimit } from "./automata/limits.ts";
import type { ClaimKind } from "./automata/lower.ts";
import type { Pfsa } from "./automata/pfsa.ts";
import { isDense, type StepCircuit, stepCircuitOf } from "./automata/step-circuit.ts";
import type { ResolvedVocabulary } from "./automata/vocabulary.ts";
import { TempogradError } from "./errors.ts";
import { proposition } from "./gltl/build.ts";
import { type Claim, lowerClaim, lowerCompiled, readClaim } from "./gltl/claim.ts";
import { compileCached } from "./gltl/compile.ts";
import { transcriptProgram } from "./gltl/transcripts.ts";
import { logProbabilitiesOf } from "./kernels/paths.ts";
import { type ChainProgram, storedLogP } from "./kernels/program.ts";
import { checkRows, type ScoreRequest, type ScoreResult } from "./score-request.ts";
import { logAdd } from "./statistics.ts";

/** Each variable's log probabilities in one frame. */
type Logs = readonly Float64Array[];

/** A program that no trajectory meets, which holds the place of a circuit in a batch. */
interface StandIn extends ChainProgram {
  readonly circuit: StepCircuit;
}

/** 1 GiB of float64, for the states' values at every step. */
const MOST_ENTRIES = 2 ** 27;

const standIns = new WeakMap<Pfsa, Partial<Record<ClaimKind, StandIn>>>();

export function programOrStandIn(claim: Claim, vocabulary: ResolvedVocabulary, rate?: number): ChainProgram {
  const direct = transcriptProgram(claim, vocabulary, rate);
  if (direct) return direct;
  const { kind, subject } = readClaim(claim);
  const pfsa = compileCached(subject, vocabulary, rate);
  const known = standIns.get(pfsa);
  if (known?.[kind]) return known[kind];
  try {
    if (!isDense(pfsa.automaton)) return lowerCompiled(pfsa, kind).program;
  } catch (error) {
    if (!isPastLimit(error)) throw error;
  }
  const { program } = lowerClaim({ satisfies: proposition(false) }, vocabulary);
  const standIn = { ...program, circuit: stepCircuitOf(pfsa, kind) };
  standIns.set(pfsa, { ...known, [kind]: standIn });
  return standIn;
}

/** Fills the registers for one step, given each state's value after it. */
function evaluate(circuit: StepCircuit, logs: Logs, after: Float64Array, registers: Float64Array): void {
  const { bindings, firstCells, firstLeaf, nodeStart, termLeft, termRight } = circuit;
  const { starts, states, weights, count } = circuit.distributions;
  registers.fill(-Infinity)[0] = 0;
  for (const [input, { variable, cellOf }] of bindings.entries()) {
    for (const [value, cell] of cellOf.entries()) {
      registers[firstCells[input] + cell] = logAdd(registers[firstCells[input] + cell], logs[variable][value]);
    }
  }
  let at = firstLeaf;
  for (let d = 0; d < count; d++, at++) {
    for (let k = starts[d]; k < starts[d + 1]; k++)
      registers[at] = logAdd(registers[at], Math.log(weights[k]) + after[states[k]]);
  }
  for (let node = 0; node + 1 < nodeStart.length; node++, at++) {
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
      registers[at] = logAdd(registers[at], registers[termLeft[k]] + registers[termRight[k]]);
    }
  }
}

/** Carries the logs of ∂P/∂register back from the roots to the cells, and into `reached` for each state after the step. */
function propagate(circuit: StepCircuit, registers: Float64Array, adjoints: Float64Array, reached: Float64Array): void {
  const { firstLeaf, nodeStart, termLeft, termRight } = circuit;
  const { starts, states, weights, count } = circuit.distributions;
  for (let node = nodeStart.length - 2; node >= 0; node--) {
    const adjoint = adjoints[firstLeaf + count + node];
    for (let k = nodeStart[node]; k < nodeStart[node + 1] && adjoint > -Infinity; k++) {
      adjoints[termLeft[k]] = logAdd(adjoints[termLeft[k]], adjoint + registers[termRight[k]]);
      adjoints[termRight[k]] = logAdd(adjoints[termRight[k]], adjoint + registers[termLeft[k]]);
    }
  }
  reached.fill(-Infinity);
  for (let d = 0; d < count; d++) {
    for (let k = starts[d]; k < starts[d + 1]; k++) {
      reached[states[k]] = logAdd(reached[states[k]], Math.log(weights[k]) + adjoints[firstLeaf + d]);
    }
  }
}

/** Writes one row's gradient, from the logs of ∂ log P / ∂cell. */
function writeGradient(
  { batch, rows }: ScoreRequest,
  circuit: StepCircuit,
  row: number,
  logs: Logs,
  slopes: Float64Array,
  gradient: FloatArray,
): void {
  for (const [input, { variable, cellOf }] of circuit.bindings.entries()) {
    const { column, size, kind } = batch.layout.variables[variable];
    const at = row * batch.layout.width + column;
    const slopeOf = (value: number): number => slopes[circuit.firstCells[input] + cellOf[value]];
    const shares = logs[variable].map((log, value) => Math.exp(log + slopeOf(value)));
    const mean = shares.reduce((sum, share) => sum + share);
    const byLogit = (value: number): number => shares[value] - Math.exp(logs[variable][value]) * mean;
    if (kind === "sigmoid")
      gradient[at] = batch.input === "logits" ? byLogit(1) : Math.exp(slopeOf(1)) - Math.exp(slopeOf(0));
    else {
      let total = 0;
      for (let value = 0; value < size; value++) total += rows[at + value];
      for (let value = 0; value < size; value++) {
        gradient[at + value] = batch.input === "logits" ? byLogit(value) : (Math.exp(slopeOf(value)) - mean) / total;
      }
    }
  }
}

function scoreOne(request: ScoreRequest, b: number, circuit: StepCircuit, gradient: FloatArray | undefined): number {
  const { layout, input, starts, lengths } = request.batch;
  const { roots, firstRoot, final } = circuit;
  const steps = lengths[b];
  if (gradient && steps * roots.length > MOST_ENTRIES) {
    const message = `The gradient over ${steps} steps of ${roots.length} states is past the limit of ${MOST_ENTRIES} steps × states.`;
    throw new TempogradError("limit", `trajectory ${b}: ${message} Shorten the trajectory, or split the claim.`);
  }
  const logsAt = logProbabilitiesOf(layout, request.rows, input);
  const registers = new Float64Array(circuit.firstLeaf + circuit.distributions.count + circuit.nodeStart.length);
  const valueAt = (register: number): number => (register < 0 ? -Infinity : registers[register]);
  // The log probability of meeting the claim from each state, after each step.
  const tape: Float64Array[] = [];
  let after = Float64Array.from(final, (isFinal) => (isFinal ? 0 : -Infinity));
  for (let t = steps - 1; t >= 0; t--) {
    if (gradient) tape.push(after);
    evaluate(circuit, logsAt(starts[b] + t), after, registers);
    after = after.map((_, state) => valueAt(roots[state]));
  }
  const logP = valueAt(firstRoot);
  if (!gradient || logP === -Infinity) return logP;

  const adjoints = new Float64Array(registers.length);
  const reached = new Float64Array(roots.length).fill(-Infinity);
  for (let t = 0; t < steps; t++) {
    const logs = logsAt(starts[b] + t);
    evaluate(circuit, logs, tape.pop() as Float64Array, registers);
    adjoints.fill(-Infinity);
    if (t === 0) adjoints[firstRoot] = -logP;
    for (const [state, root] of roots.entries()) if (root >= 0) adjoints[root] = logAdd(adjoints[root], reached[state]);
    propagate(circuit, registers, adjoints, reached);
    writeGradient(request, circuit, starts[b] + t, logs, adjoints, gradient);
  }
  return logP;
}

/** Fills in the results of the trajectories whose programs were stand-ins. */
export function scoreStandIns(request: ScoreRequest, { logP, gradient }: ScoreResult): void {
  let isChecked = false;
  request.batch.programs.forEach((program, b) => {
    const { circuit } = program as Partial<StandIn>;
    if (!circuit) return;
    if (!isChecked) checkRows(request);
    isChecked = true;
    logP[b] = storedLogP(scoreOne(request, b, circuit, gradient?.data as FloatArray | undefined), logP);
  });
}
