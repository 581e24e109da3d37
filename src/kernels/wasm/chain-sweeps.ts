/** Emits the chain's two sweeps, each over one block of a job's steps, and the loop over jobs and blocks. */
import {
  type Code,
  call,
  doWhile,
  func,
  select,
  type ValueType,
  type WasmFunction,
  when,
  whileLoop,
} from "./assembler.ts";
import { plainArithmetic, RANGES, wideArithmetic } from "./chain-arithmetic.ts";
import type { Circuit, ListName } from "./chain-circuit.ts";
import { JOB, type Variant } from "./chain-job.ts";
import { readRows, type Step, writeGradient } from "./chain-rows.ts";
import { type List, Stage, type Value, type Word } from "./chain-stage.ts";
import { advance, forRange, i32, LANES, memory, v128 } from "./instructions.ts";
import { exponentOf, inverseScale } from "./math.ts";

/** The share of P that floors may add: a tenth or less of the error that results are allowed. */
const MOST_ADDED = { f32: 1e-5, f64: 1e-11 };

function sumOf({ stage, arithmetic }: Step, pairs: List, floored?: Word): Value {
  return arithmetic.sum(
    (visit) => pairs.eachFilled(([a, b], first) => visit(stage.get(a), stage.get(b), first)),
    pairs.single,
    floored,
  );
}

function runSums(step: Step, name: ListName): void {
  const { stage } = step;
  stage.list(name).each(([register, from, to, floored]) => {
    stage.byLength(from, to, 2, 2, (pairs) => stage.set(register, sumOf(step, pairs, floored)));
    stage.finish(register, from, to);
  });
}

/** Runs the sums that give a state vector's next values, which `states` has second. For plain numbers it gives their total. */
function runToStates(step: Step, name: ListName, states: List, visit = (_: Word[]): void => {}): Code {
  const { stage, variant } = step;
  const total = stage.hold(stage.lanes.const(RANGES[variant.computed].floor));
  const addState = (record: Word[]): void => {
    stage.addTo(total, stage.get(record[1]));
    visit(record);
  };
  if (variant.wide) runSums(step, name);
  else stage.alongside(states, addState, () => runSums(step, name));
  return total;
}

/** What a state vector sums to, roughly. */
const unitOf = ({ wide, computed }: Variant): number => (wide ? 1 : RANGES[computed].unit);

/** Gives the lanes in `mask` their first state vector. */
function reset({ stage, variant }: Step, states: List, mask: Code): void {
  const { lanes } = stage;
  states.each(([state, , initial]) => {
    const first = stage.get(initial).map((part) => lanes.mul(part, lanes.const(unitOf(variant))));
    const mixed = stage.get(state).map((part, k) => v128.select(mask, first[k], part));
    stage.set(state, mixed);
  });
}

/**
 * Moves a state vector on by a step. A plain one is scaled back to about its unit, by a power of two, so that no step
 * needs a logarithm. The result is the power that was taken out.
 */
function moveOn({ stage, variant }: Step, states: List, total: Code): Code {
  const { lanes } = stage;
  if (variant.wide) {
    states.each(([state, next]) => stage.set(state, stage.get(next)));
    return lanes.const(0);
  }
  const { unit } = RANGES[variant.computed];
  const scale = stage.hold(inverseScale(lanes, total, unit));
  states.each(([state, next]) => stage.set(state, [lanes.mul(stage.get(next), scale)]));
  return exponentOf(lanes, total, unit);
}

/** Makes `change` more steps remain. */
function moveInTime({ stage, job, frame, count, remaining }: Step, change: number): void {
  stage.emit(
    advance(count, i32.const(change)),
    remaining.set(stage.lanes.add(remaining, stage.lanes.const(change))),
    advance(frame, i32.mul(i32.load(job, JOB.frameBytes), i32.const(change))),
  );
}

function forward(step: Step, last: Code): void {
  const { stage, variant, job, frame, count, remaining } = step;
  const { lanes } = stage;
  const alphas = stage.list("alphas");
  const exponent = stage.hold(v128.load(job, JOB.exponent));
  const oneStep = (): void => {
    const begins = stage.hold(lanes.eq(remaining, v128.load(job, JOB.lengths)));
    stage.when(v128.anyTrue(begins), () => {
      reset(step, alphas, begins);
      stage.emit(exponent.set(v128.andNot(exponent, begins)));
    });
    readRows(step);
    stage.list("taped").each(([register]) => stage.write(frame, register, stage.get(register)));
    runSums(step, "guards");
    const total = runToStates(step, "transitions", alphas);
    stage.emit(exponent.set(lanes.add(exponent, moveOn(step, alphas, total))));
    moveInTime(step, -1);
  };
  stage.emit(advance(frame, i32.mul(i32.sub(count, last), i32.load(job, JOB.frameBytes))));
  stage.carry(alphas, () => stage.emit(doWhile(stage.block(oneStep), i32.ne(count, last))));
  const [mantissa, ownExponent] = sumOf(step, stage.list("ending"));
  stage.emit(
    v128.store(job, lanes.mul(mantissa, lanes.const(1 / unitOf(variant))), JOB.mantissa),
    v128.store(job, ownExponent ?? exponent, JOB.exponent),
  );
}

/**
 * Every step is normalised by its own D = α·β, so errors of scale do not build up. A floor adds at most itself × its
 * register's adjoint to D. The guards that lie at the floor have theirs at hand, and no other register's passes 4 units.
 * Summed over the steps, that bounds the share of P, and of every posterior, that the floors made up. The sweep stops
 * once no lane can pass, and then gives 0.
 */
function backward(step: Step, last: Code): void {
  const { stage, arithmetic, variant, job, frame, count, remaining } = step;
  const { lanes } = stage;
  const { floor, unit } = RANGES[variant.computed];
  const betas = stage.list("betas");
  const risk = stage.hold(v128.load(job, JOB.risk));
  const registerCount = lanes.splat(lanes.scalar.fromI32(i32.load(job, JOB.registerCount)));
  const leastExposure = stage.hold(lanes.mul(registerCount, lanes.const(4 * unit)));
  const oneStep = (): void => {
    moveInTime(step, 1);
    stage.list("taped").each(([register]) => stage.recall(frame, register));
    runSums(step, "guards");
    const [meeting, plainMeeting] = [stage.list("meeting"), stage.hold(lanes.const(floor))];
    const total = runToStates(step, "adjoints", meeting, ([alpha, beta]) =>
      stage.addTo(plainMeeting, lanes.mul(stage.get(alpha), stage.get(beta))),
    );
    const divide = arithmetic.divideBy(variant.wide ? sumOf(step, meeting) : [plainMeeting]);
    if (!variant.wide) {
      const exposure = stage.fold(stage.list("exposed"), leastExposure, (sum, [guard, adjoint]) =>
        lanes.add(sum, v128.and(stage.get(adjoint), lanes.lt(stage.get(guard), lanes.const(2 * floor)))),
      );
      const added = lanes.mul(divide([exposure]), lanes.const(floor / MOST_ADDED[variant.stored]));
      stage.emit(risk.set(lanes.add(risk, v128.and(added, lanes.le(remaining, v128.load(job, JOB.lengths))))));
    }
    stage.when(i32.load(job, JOB.toGradient), () => writeGradient(step, (adjoint) => divide(stage.get(adjoint))));
    moveOn(step, betas, total);
  };
  const hopeful = v128.anyTrue(lanes.le(risk, lanes.const(1)));
  stage.carry(betas, () => {
    stage.when(i32.eqz(count), () => reset(step, betas, lanes.eq(remaining, remaining)));
    stage.emit(doWhile(stage.block(oneStep), i32.and(i32.ne(count, last), hopeful)));
  });
  stage.emit(v128.store(job, risk, JOB.risk), hopeful);
}

/** A function that goes from `count` steps before the end of a job to `last` steps before it. */
function sweep(
  variant: Variant,
  circuit: Circuit | undefined,
  write: (step: Step, last: Code) => void,
  result?: ValueType,
): WasmFunction {
  const lanes = LANES[variant.computed];
  return func(
    { job: "i32", count: "i32", last: "i32" },
    ({ job, count, last }, local) => {
      const stage = new Stage(lanes, local, variant.wide, circuit);
      const arithmetic = (variant.wide ? wideArithmetic : plainArithmetic)(stage);
      const [frame, remaining] = [local("i32"), local("v128")];
      return [
        stage.registers.set(i32.add(job, i32.const(JOB.registers))),
        stage.table.set(i32.load(job, JOB.table)),
        frame.set(i32.load(job, JOB.tape)),
        remaining.set(lanes.splat(lanes.scalar.fromI32(count))),
        stage.block(() => write({ stage, arithmetic, variant, job, frame, count, remaining }, last)),
      ];
    },
    result,
  );
}

/**
 * Runs the jobs from `next` to `end` in the workspace `job`. With a circuit, it is code for that one alone; without,
 * code for any. Both give the same bits.
 */
export function emitJobs(variant: Variant, circuit?: Circuit): WasmFunction {
  const [onward, back] = [sweep(variant, circuit, forward), sweep(variant, circuit, backward, "i32")];
  return func(
    { job: "i32", next: "i32", end: "i32", alpha: "i32", alphaBytes: "i32", checkpoints: "i32", blockSteps: "i32" },
    ({ job, next, end, alpha, alphaBytes, checkpoints, blockSteps }, local) => {
      const block = local("i32");
      const move = (to: Code, from: Code, ...fields: number[]): Code =>
        fields.map((field) => v128.store(to, v128.load(from, field), field));
      const longest = i32.load(job, JOB.longest);
      const checkpoint = i32.add(checkpoints, i32.mul(block, alphaBytes));
      const low = i32.mul(block, blockSteps);
      const high = select(i32.lt(i32.add(low, blockSteps), longest), i32.add(low, blockSteps), longest);
      const forwardBlock = call(onward, job, high, low);
      const backwardBlocks = doWhile(
        when(block, [memory.copy(alpha, checkpoint, alphaBytes), forwardBlock]),
        i32.and(call(back, job, low, high), [advance(block, i32.const(1)), i32.lt(low, longest)]),
      );
      return forRange(next, next, end, i32.const(JOB.size), [
        move(job, next, JOB.starts, JOB.ends, JOB.lengths, JOB.columns),
        v128.store(job, LANES.f32.const(0), JOB.risk),
        block.set(i32.div(i32.sub(longest, i32.const(1)), blockSteps)),
        whileLoop(block, [memory.copy(checkpoint, alpha, alphaBytes), forwardBlock, advance(block, i32.const(-1))]),
        forwardBlock,
        move(next, job, JOB.mantissa, JOB.exponent),
        // Plain numbers need the backward sweep for their check, even where no gradient is wanted.
        variant.wide ? when(i32.load(job, JOB.toGradient), backwardBlocks) : backwardBlocks,
        move(next, job, JOB.risk),
      ]);
    },
  );
}
