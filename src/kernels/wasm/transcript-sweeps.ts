/**
 * The chain for a transcript, on logits. A run is entered only from itself and the two before it, so the lanes hold
 * neighbouring runs, and one kernel serves every transcript. It computes in wide f64 numbers, which need no check.
 *
 * The *slots* are the start, the runs and the end. A step's *frame* holds its classes' probabilities and then α for each
 * slot. Mantissas and exponents lie in two areas of the same layout. Sizes and offsets are in bytes.
 */
import { type Code, call, doWhile, func, type Local, select, type WasmFunction, when } from "./assembler.ts";
import { type Arithmetic, RANGES, wideArithmetic } from "./chain-arithmetic.ts";
import { Stage, type Value } from "./chain-stage.ts";
import { advance, forRange, i32, LANES, type Lanes, memory, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, range } from "./machine.ts";
import { acrossLanes } from "./math.ts";

const STEP = {
  /** The variable's first logit at this step, its number of classes, and the distance to their gradient or 0. */
  row: "i32",
  classes: "i32",
  toGradient: "i32",
  frame: "i32",
  previous: "i32",
  /** In a frame, each a whole number of vectors. The class after the last has probability 0. */
  classBytes: "i32",
  slotBytes: "i32",
  toExponents: "i32",
  /** For each slot, the offset of its class, and an exponent of 0 if it can be entered from two before or else −∞. */
  columns: "i32",
  skips: "i32",
  /** Laid out as a frame: the classes' posteriors, and for each slot its class's probability × β. */
  work: "i32",
  /** Gets P, as a vector of mantissas and one of exponents whose first lanes count. */
  result: "i32",
} as const;

const WHOLE = {
  ...STEP,
  steps: "i32",
  rowBytes: "i32",
  endSlot: "i32",
  /** A frame for the start of each block, and for each step of one. */
  checkpoints: "i32",
  tape: "i32",
  blockSteps: "i32",
} as const;

const { f64 } = LANES;
const plus = (value: Code, amount: number): Code => i32.add(value, i32.const(amount));

/** Emits the operations on wide numbers in memory. */
class Sweep {
  readonly stage: Stage;
  readonly wide: Arithmetic;
  readonly p: Record<keyof typeof STEP, Local>;

  constructor(stage: Stage, p: Sweep["p"]) {
    [this.stage, this.wide, this.p] = [stage, wideArithmetic(stage), p];
  }

  loop(end: Code, step: number, body: (at: Local) => void): void {
    const at = this.stage.local("i32");
    const code = this.stage.block(() => body(at));
    this.stage.emit(forRange(at, i32.const(0), end, i32.const(step), code));
  }

  address(value: Code): Local {
    const address = this.stage.local("i32");
    this.stage.emit(address.set(value));
    return address;
  }

  read(address: Code, offset = 0, load = v128.load): Value {
    return [address, i32.add(address, this.p.toExponents)].map((at) => this.stage.hold(load(at, offset)));
  }

  write(address: Code, [mantissa, exponent]: Value): void {
    this.stage.emit(v128.store(address, mantissa), v128.store(i32.add(address, this.p.toExponents), exponent));
  }

  /** The sum of three neighbours from `first` on, of which the one at index `far` is closed or opened by `skip`. */
  neighbours(first: Code, far: number, skip: Code): Value {
    const { stage, wide } = this;
    const terms = range(3).map((k) => this.read(first, 8 * k));
    terms[far] = [terms[far][0], stage.hold(f64.add(terms[far][1], skip))];
    const sum = wide.sum((visit) => {
      for (const [k, term] of terms.entries()) visit(term, wide.one, k === 0);
    });
    return sum.map((part) => stage.hold(part));
  }

  /** What enters the two slots at `slot` from those of `frame`. */
  arrivals(frame: Code, slot: Code): Value {
    const { classBytes, skips } = this.p;
    const first = this.address(i32.add(plus(i32.add(frame, classBytes), -16), slot));
    return this.neighbours(first, 0, v128.load(i32.add(skips, slot)));
  }

  classesOf(slot: Code): Local[] {
    return [0, 8].map((offset) => this.address(i32.load(i32.add(this.p.columns, slot), offset)));
  }

  probabilities([first, second]: Local[]): Value {
    const { frame, toExponents } = this.p;
    return [frame, i32.add(frame, toExponents)].map((area) =>
      f64.loadLane(i32.add(area, second), f64.loadFirst(i32.add(area, first)), 1),
    );
  }
}

function stepFunction<Name extends string>(
  parameters: typeof STEP & Record<Name, "i32">,
  write: (sweep: Sweep, parameters: Record<Name, Local>) => void,
): WasmFunction {
  return func<Name | keyof typeof STEP>(parameters, (p, local) => {
    const stage = new Stage(f64, local, true);
    return stage.block(() => write(new Sweep(stage, p), p));
  });
}

function softmax(sweep: Sweep, stored: Lanes): void {
  const { stage, wide, p } = sweep;
  const entry = (at: Code): Code => i32.add(p.frame, i32.shl(at, i32.const(3)));
  const [largest, total] = [stage.hold(f64.const(-Infinity)), stage.hold(f64.const(0))];
  sweep.loop(p.classes, 1, (k) => {
    const given = stored.loadSplat(i32.add(p.row, i32.mul(k, i32.const(stored.bytes))));
    const x = stage.hold(stored === f64 ? given : v128.promote(given));
    stage.emit(f64.storeLane(entry(k), x, 0), largest.set(f64.max(largest, x)));
  });
  stage.emit(v128.store(entry(p.classes), f64.const(-Infinity)));
  sweep.loop(p.classBytes, 16, (at) => {
    const address = sweep.address(i32.add(p.frame, at));
    const weight = wide.exp(f64.sub(v128.load(address), largest));
    sweep.write(address, weight);
    stage.emit(total.set(f64.add(total, wide.toFloat(weight, 4))));
  });
  stage.emit(acrossLanes(f64, total, f64.add), total.set(f64.div(f64.const(1), total)));
  sweep.loop(p.classBytes, 16, (at) =>
    stage.emit(v128.store(i32.add(p.frame, at), f64.mul(v128.load(i32.add(p.frame, at)), total))),
  );
  stage.emit(f64.storeLane(i32.add(entry(p.classes), p.toExponents), f64.const(-Infinity), 0));
}

function forward(sweep: Sweep, stored: Lanes): void {
  const { wide, p } = sweep;
  softmax(sweep, stored);
  sweep.loop(p.slotBytes, 16, (slot) => {
    const alpha = wide.times(sweep.arrivals(p.previous, slot), sweep.probabilities(sweep.classesOf(slot)));
    sweep.write(i32.add(i32.add(p.frame, p.classBytes), slot), alpha);
  });
}

function backward(sweep: Sweep, stored: Lanes): void {
  const { stage, wide, p } = sweep;
  const inverse = [
    stage.hold(f64.div(f64.const(1), f64.loadSplat(p.result))),
    stage.hold(f64.neg(f64.loadSplat(p.result, 16))),
  ];
  sweep.loop(p.slotBytes, 16, (slot) => {
    const own = sweep.address(i32.add(i32.add(p.work, p.classBytes), slot));
    const beta = sweep.neighbours(own, 2, v128.load(i32.add(p.skips, slot), 16));
    const classes = sweep.classesOf(slot);
    sweep.write(own, wide.times(beta, sweep.probabilities(classes)));
    const alpha = sweep.read(sweep.address(i32.add(i32.add(p.frame, p.classBytes), slot)));
    const posterior = stage.hold(wide.toFloat(wide.times(wide.times(alpha, beta), inverse), 2 ** 32));
    for (const [lane, column] of classes.entries()) {
      const [sum, term] = [
        i32.add(p.work, column),
        lane ? v128.shuffle(posterior, posterior, [2, 3, 2, 3]) : posterior,
      ];
      stage.emit(f64.storeLane(sum, f64.add(f64.loadFirst(sum), term), 0));
    }
  });
  // As in the general chain, adding and subtracting this rounds away what would be denormal.
  const coarse = f64.const(Math.sqrt(RANGES[stored.precision].floor));
  sweep.loop(p.classes, 1, (k) => {
    const [sum, own] = [p.work, p.frame].map((area) => sweep.address(i32.add(area, i32.shl(k, i32.const(3)))));
    const slope = f64.sub(f64.loadFirst(sum), wide.toFloat(sweep.read(own, 0, f64.loadFirst), 4));
    const rounded = f64.sub(f64.add(slope, coarse), coarse);
    const target = i32.add(i32.add(p.row, p.toGradient), i32.mul(k, i32.const(stored.bytes)));
    stage.emit(
      stored.storeLane(target, stored === f64 ? rounded : v128.demote(rounded), 0),
      f64.storeLane(sum, f64.const(0), 0),
    );
  });
}

/** One trajectory. Each step is a call, so that the optimising compiler takes over within a first, long one. */
export const TRANSCRIPT: KernelFamily = kernelFamily((stored) => {
  const [onward, back] = [forward, backward].map((step) => stepFunction(STEP, (sweep) => step(sweep, stored)));
  return stepFunction(WHOLE, (sweep, p) => {
    const { stage } = sweep;
    const frameBytes = sweep.address(i32.add(p.classBytes, p.slotBytes));
    const firstRow = sweep.address(p.row);
    const [block, t, end] = range(3).map(() => sweep.address(i32.const(0)));
    const start = i32.mul(block, p.blockSteps);
    const checkpoint = i32.add(p.checkpoints, i32.mul(block, frameBytes));
    const run = (step: WasmFunction): Code => [
      p.row.set(i32.add(firstRow, i32.mul(t, p.rowBytes))),
      p.frame.set(i32.add(p.tape, i32.mul(i32.sub(t, start), frameBytes))),
      call(step, ...Object.values(p).slice(0, Object.keys(STEP).length)),
    ];
    const forwardBlock = [
      end.set(i32.add(start, p.blockSteps)),
      end.set(select(i32.lt(end, p.steps), end, p.steps)),
      p.previous.set(checkpoint),
      forRange(t, start, end, i32.const(1), [run(onward), p.previous.set(p.frame)]),
    ];
    /** Puts all the mass on one slot of a frame, and clears a vector past its end too. */
    const certain = (frame: Code, slot: Code): void => {
      sweep.loop(plus(frameBytes, 16), 16, (at) =>
        sweep.write(i32.add(frame, at), [f64.const(0), f64.const(-Infinity)]),
      );
      const address = i32.add(i32.add(frame, p.classBytes), slot);
      stage.emit(
        f64.storeLane(address, f64.const(1), 0),
        f64.storeLane(i32.add(address, p.toExponents), f64.const(0), 0),
      );
    };

    certain(p.checkpoints, i32.const(0));
    const keep = [i32.const(0), p.toExponents].map((area) =>
      memory.copy(i32.add(checkpoint, area), i32.add(p.frame, area), frameBytes),
    );
    const isUnfinished = i32.lt(end, p.steps);
    stage.emit(doWhile([forwardBlock, when(isUnfinished, [advance(block, i32.const(1)), keep])], isUnfinished));
    const [mantissa, exponent] = sweep.arrivals(p.frame, p.endSlot);
    stage.emit(v128.store(p.result, mantissa), v128.store(p.result, exponent, 16));
    stage.when(p.toGradient, () => {
      certain(p.work, p.endSlot);
      const backwardBlock = doWhile([advance(t, i32.const(-1)), run(back)], i32.gt(t, start));
      const isLeft = i32.ge(block.tee(plus(block, -1)), i32.const(0));
      stage.emit(doWhile([backwardBlock, when(isLeft, forwardBlock)], i32.ge(block, i32.const(0))));
    });
  });
});
