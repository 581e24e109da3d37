/**
 * Emits the chain's two sweeps. Each lane runs one trajectory, and all of them end on the same step, so time is counted
 * as the steps that remain. A lane that has not begun works on a spare row, and is reset when its turn comes.
 */
import type { Precision } from "../../arrays.ts";
import { type Code, doWhile, func, type Local, select, type WasmFunction, when } from "./assembler.ts";
import { type Arithmetic, plainArithmetic, RANGES, wideArithmetic } from "./chain-arithmetic.ts";
import type { Circuit, ListName } from "./chain-circuit.ts";
import { createStage, type List, type Stage, type Value, type Word } from "./chain-stage.ts";
import { advance, i32, LANES, type Lanes, v128 } from "./instructions.ts";
import { exponentOf, inverseScale } from "./math.ts";

export interface Variant {
  /** Of the rows and their gradient, and of the arithmetic, which may be the higher. */
  readonly stored: Precision;
  readonly computed: Precision;
  readonly wide: boolean;
  readonly probs: boolean;
}

/** The byte offsets of a job's fields: vectors, then words. The registers follow them. */
export const JOB = {
  /** Each lane's first row and the end of its last, as addresses, and its length, as a float. */
  starts: 0,
  ends: 16,
  lengths: 32,
  /** After the forward sweep, P is mantissa × 2^exponent. */
  mantissa: 48,
  exponent: 64,
  /** A bound on the share of P that floors have added, in units of the most that is allowed. */
  risk: 80,
  table: 96,
  /** For each value's register, the byte offset of its column in each lane's row. */
  columns: 100,
  tape: 104,
  frameBytes: 108,
  rowBytes: 112,
  spareRow: 116,
  /** The distance from a number to its gradient, or 0 for no gradient. */
  toGradient: 120,
  registerCount: 124,
  registers: 128,
} as const;

/** The share of P that floors may add: a tenth or less of the error that results are allowed. */
const MOST_ADDED = { f32: 1e-5, f64: 1e-11 };

interface Sweep {
  readonly stage: Stage;
  readonly lanes: Lanes;
  readonly arithmetic: Arithmetic;
  readonly variant: Variant;
  readonly job: Local;
  readonly registers: Local;
  /** The current step's place on the tape, and the steps that remain, itself included, in every lane. */
  readonly frame: Local;
  readonly remaining: Local;
  /** These find each lane's current row, to read a value's column or to write its gradient. */
  reader(): (value: Word) => Code;
  writer(): (value: Word, gradient: Code) => void;
  /** Runs `step` for each count of remaining steps, up or down, for as long as `wanted` holds. */
  loop(direction: 1 | -1, step: () => void, wanted?: Code): void;
}

function runSums({ stage, arithmetic }: Sweep, name: ListName): void {
  stage.list(name)(([register, from, to]) => stage.set(register, sumOf(stage, arithmetic, stage.pairs(from, to))));
}

function sumOf(stage: Stage, arithmetic: Arithmetic, pairs: List): Value {
  return arithmetic.sum((visit) => pairs(([a, b], first) => visit(stage.get(a), stage.get(b), first), "filled"));
}

/** Combines one vector from each record of a list, after `start`. */
function fold(stage: Stage, list: List, start: Code, combine: (sofar: Code, record: Word[]) => Code): Local {
  const sofar = stage.hold(start);
  list((record) => stage.emit(sofar.set(combine(sofar, record))));
  return sofar;
}

/** Turns the current rows into each value's probability. */
function readInputs({ stage, lanes, arithmetic, variant, reader }: Sweep): void {
  const load = reader();
  const { one } = arithmetic;
  const normalise = (values: List): void => {
    const total = arithmetic.sum((visit) => values(([value], first) => visit(stage.get(value), one, first), "filled"));
    const divide = arithmetic.divideBy(total);
    values(([value]) => stage.set(value, divide(stage.get(value))));
  };
  stage.list("sigmoids")(([no, yes]) => {
    const x = stage.hold(load(yes));
    stage.set(no, variant.probs ? arithmetic.from(lanes.sub(lanes.const(1), x)) : one);
    stage.set(yes, variant.probs ? arithmetic.from(x) : arithmetic.exp(x));
    if (!variant.probs) {
      normalise((visit) => {
        visit([no], true);
        visit([yes], false);
      });
    }
  });
  stage.list("softmaxes")(([from, to]) => {
    const values = stage.pairs(from, to);
    if (variant.probs) values(([value]) => stage.set(value, arithmetic.from(load(value))));
    else {
      values(([value]) => stage.set(value, [load(value), ...one.slice(1)]));
      const logit = (value: Word): Code => stage.get(value)[0];
      const largest = fold(stage, values, lanes.const(-Infinity), (most, [value]) => lanes.max(most, logit(value)));
      const shift = stage.hold(arithmetic.shift(largest));
      values(([value]) => stage.set(value, arithmetic.exp(lanes.sub(logit(value), shift))));
    }
    normalise(values);
  });
}

/** Writes the current rows' gradient. `divide` turns a value's adjoint into d log P / d probability. */
function writeGradient(
  { stage, lanes, arithmetic, variant, reader, writer }: Sweep,
  divide: (adjoint: Value) => Value,
): void {
  const { add, sub, mul } = lanes;
  const { floor } = RANGES[variant.computed];
  const store = writer();
  const probability = (value: Word): Code => arithmetic.toFloat(stage.get(value), 4);
  const slope = (adjoint: Word): Code =>
    arithmetic.toFloat(divide(stage.get(adjoint)), RANGES[variant.stored].floor ** -2);
  const posterior = (value: Word, adjoint: Word): Code =>
    arithmetic.toFloat(arithmetic.times(divide(stage.get(adjoint)), stage.get(value)), 4);
  // Adding and subtracting this rounds to 0 the dust that floors leave, which would breed denormals downstream.
  const coarse = lanes.const(Math.sqrt(Math.max(floor, RANGES[variant.stored].floor)));
  const put = (value: Word, gradient: Code): void => store(value, sub(add(gradient, coarse), coarse));

  stage.list("sigmoids")(([no, yes, noAdjoint, yesAdjoint]) => {
    if (variant.probs) put(yes, sub(slope(yesAdjoint), slope(noAdjoint)));
    else
      put(yes, sub(mul(posterior(yes, yesAdjoint), probability(no)), mul(posterior(no, noAdjoint), probability(yes))));
  });
  stage.list("softmaxes")(([from, to]) => {
    const values = stage.pairs(from, to);
    const mean = fold(stage, values, lanes.const(0), (sum, [value, adjoint]) => add(sum, posterior(value, adjoint)));
    if (variant.probs) {
      const load = reader();
      const total = fold(stage, values, lanes.const(0), (sum, [value]) => add(sum, load(value)));
      values(([value, adjoint]) => put(value, lanes.div(sub(slope(adjoint), mean), total)));
    } else values(([value, adjoint]) => put(value, sub(posterior(value, adjoint), mul(probability(value), mean))));
  });
}

/** Gives the lanes in `mask` their first state vector. */
function reset({ stage, lanes, variant }: Sweep, states: List, mask: Code): Code {
  const unit = lanes.const(variant.wide ? 1 : RANGES[variant.computed].unit);
  return stage.block(() =>
    states(([state, , initial]) => {
      const first = stage.get(initial).map((part) => lanes.mul(part, unit));
      stage.set(
        state,
        stage.get(state).map((part, k) => v128.select(mask, first[k], part)),
      );
    }),
  );
}

/**
 * Moves a state vector on by a step. A plain one is scaled back to about `unit`, by a power of two, so that no step
 * needs a division or a logarithm. The result is the power that it had reached.
 */
function moveOn({ stage, lanes, variant }: Sweep, states: List): Code {
  if (variant.wide) {
    states(([state, next]) => stage.set(state, stage.get(next)));
    return lanes.const(0);
  }
  const { unit, floor } = RANGES[variant.computed];
  const total = fold(stage, states, lanes.const(floor), (sum, [, next]) => lanes.add(sum, stage.get(next)));
  const scale = stage.hold(inverseScale(lanes, total, unit));
  states(([state, next]) => stage.set(state, [lanes.mul(stage.get(next), scale)]));
  return exponentOf(lanes, total, unit);
}

/** A state vector stays in memory between calls. */
function carrying({ stage, registers }: Sweep, states: List, run: () => void): void {
  states(([state]) => stage.set(state, stage.read(registers, state)));
  run();
  states(([state]) => stage.write(registers, state, stage.get(state)));
}

function forward(sweep: Sweep): void {
  const { stage, lanes, variant, job, frame, remaining } = sweep;
  const alphas = stage.list("alphas");
  const exponent = stage.hold(v128.load(job, JOB.exponent));
  carrying(sweep, alphas, () =>
    sweep.loop(-1, () => {
      const begins = stage.hold(lanes.eq(remaining, v128.load(job, JOB.lengths)));
      const restart = exponent.set(v128.andNot(exponent, begins));
      stage.emit(when(v128.anyTrue(begins), [reset(sweep, alphas, begins), restart]));
      readInputs(sweep);
      stage.list("taped")(([register]) => stage.write(frame, register, stage.get(register)));
      runSums(sweep, "guards");
      runSums(sweep, "transitions");
      stage.emit(exponent.set(lanes.add(exponent, moveOn(sweep, alphas))));
    }),
  );
  const [mantissa, own] = sumOf(stage, sweep.arithmetic, stage.list("ending"));
  const unscaled = lanes.mul(mantissa, lanes.const(variant.wide ? 1 : 1 / RANGES[variant.computed].unit));
  stage.emit(v128.store(job, unscaled, JOB.mantissa), v128.store(job, own ?? exponent, JOB.exponent));
}

/**
 * Every step is normalised by its own D = α·β, so errors of scale do not build up. A floor adds at most itself × its
 * register's adjoint to D. The guards' adjoints are at hand, and no other passes 4 × `unit`. Summed over the steps,
 * that bounds the share of P, and of every posterior, that the floors made up.
 */
function backward(sweep: Sweep): void {
  const { stage, lanes, arithmetic, variant, job, frame, remaining } = sweep;
  const { floor, unit } = RANGES[variant.computed];
  const betas = stage.list("betas");
  const risk = stage.hold(v128.load(job, JOB.risk));
  const registerCount = lanes.splat(lanes.scalar.fromI32(i32.load(job, JOB.registerCount)));
  const leastExposure = stage.hold(lanes.mul(registerCount, lanes.const(4 * unit)));
  const step = (): void => {
    stage.list("taped")(([register]) => stage.set(register, stage.read(frame, register)));
    runSums(sweep, "guards");
    runSums(sweep, "adjoints");
    const divide = arithmetic.divideBy(sumOf(stage, arithmetic, stage.list("meeting")));
    if (!variant.wide) {
      const exposure = fold(stage, stage.list("exposed"), leastExposure, (sum, [a]) => lanes.add(sum, stage.get(a)));
      const added = lanes.mul(divide([exposure]), lanes.const(floor / MOST_ADDED[variant.stored]));
      stage.emit(risk.set(lanes.add(risk, v128.and(added, lanes.le(remaining, v128.load(job, JOB.lengths))))));
    }
    stage.emit(
      when(
        i32.load(job, JOB.toGradient),
        stage.block(() => writeGradient(sweep, divide)),
      ),
    );
    moveOn(sweep, betas);
  };
  carrying(sweep, betas, () => {
    const begins = stage.hold(lanes.eq(remaining, lanes.const(0)));
    stage.emit(when(v128.anyTrue(begins), reset(sweep, betas, begins)));
    sweep.loop(1, step, variant.wide ? undefined : v128.anyTrue(lanes.le(risk, lanes.const(1))));
  });
  stage.emit(v128.store(job, risk, JOB.risk));
}

/** A sweep over one block of steps: from `from` steps before the end to `to` steps before it. */
function sweepFunction(variant: Variant, circuit: Circuit | undefined, write: (sweep: Sweep) => void): WasmFunction {
  const [lanes, stored] = [LANES[variant.computed], LANES[variant.stored]];
  return func({ job: "i32", from: "i32", to: "i32" }, ({ job, from, to }, local) => {
    const [registers, table, columns, frame, back] = Array.from({ length: 5 }, () => local("i32"));
    const remaining = local("v128");
    const stage = createStage(local, variant.wide ? 2 : 1, registers, table, circuit);
    const field = (name: keyof typeof JOB, lane = 0): Code => i32.load(job, JOB[name] + 4 * lane);

    const rows = (shift?: Code): ((value: Word) => Code[]) => {
      const addresses = Array.from({ length: lanes.count }, () => local("i32"));
      for (const [lane, row] of addresses.entries()) {
        stage.emit(row.set(i32.sub(field("ends", lane), back)));
        const own = shift ? i32.add(row, shift) : row;
        stage.emit(row.set(select(i32.ge(row, field("starts", lane)), own, field("spareRow"))));
      }
      return (value) =>
        addresses.map((row, lane) => i32.add(row, i32.load(...stage.place(columns, value, 4 * lane, 1))));
    };
    const reader: Sweep["reader"] = () => {
      const addressesOf = rows();
      return (value) => {
        const vector = addressesOf(value).reduce<Code>(
          (sofar, address, lane) => (lane ? stored.loadLane(address, sofar, lane) : stored.loadFirst(address)),
          [],
        );
        return stored === lanes ? vector : v128.promote(vector);
      };
    };
    const writer: Sweep["writer"] = () => {
      const addressesOf = rows(field("toGradient"));
      return (value, gradient) => {
        const vector = stage.hold(stored === lanes ? gradient : v128.demote(gradient));
        stage.emit(addressesOf(value).map((address, lane) => stored.storeLane(address, vector, lane)));
      };
    };
    const loop: Sweep["loop"] = (direction, step, wanted) => {
      const move = [
        advance(from, i32.const(direction)),
        remaining.set(lanes.add(remaining, lanes.const(direction))),
        frame.set((direction > 0 ? i32.add : i32.sub)(frame, field("frameBytes"))),
      ];
      const body = [back.set(i32.mul(from, field("rowBytes"))), stage.block(step)];
      const more = i32.ne(from, to);
      // Going backward, a step is entered from its end. The tape holds a block's last step first.
      const firstFrame = i32.add(
        field("tape"),
        direction > 0 ? i32.const(0) : i32.mul(i32.sub(from, to), field("frameBytes")),
      );
      stage.emit(
        frame.set(firstFrame),
        doWhile(direction > 0 ? [move, body] : [body, move], wanted ? i32.and(more, wanted) : more),
      );
    };

    const arithmetic = (variant.wide ? wideArithmetic : plainArithmetic)(stage, lanes);
    return [
      registers.set(i32.add(job, i32.const(JOB.registers))),
      table.set(field("table")),
      columns.set(field("columns")),
      remaining.set(lanes.splat(lanes.scalar.fromI32(from))),
      stage.block(() =>
        write({ stage, lanes, arithmetic, variant, job, registers, frame, remaining, reader, writer, loop }),
      ),
    ];
  });
}

/** With a circuit, code for that one alone; without, code for any. Both give the same bits. */
export function emitSweeps(variant: Variant, circuit?: Circuit): Record<"forward" | "backward", WasmFunction> {
  return { forward: sweepFunction(variant, circuit, forward), backward: sweepFunction(variant, circuit, backward) };
}
