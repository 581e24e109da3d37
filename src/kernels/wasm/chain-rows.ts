/**
 * The two ends of a step of the chain: from rows of logits or probabilities to the cells' probabilities, and from the
 * cells' adjoints to the rows' gradient. Only a cell goes through the circuit. The values that it pools have shares of
 * it, which are ordinary floats and live on the tape, so a large vocabulary costs little more than its exponentials.
 */
import { type Code, type Local, select } from "./assembler.ts";
import { type Arithmetic, flooredExp, RANGES } from "./chain-arithmetic.ts";
import { CELL_WORDS } from "./chain-circuit.ts";
import { JOB, type Variant } from "./chain-job.ts";
import { type List, listOf, type Stage, type Value, type Word } from "./chain-stage.ts";
import { i32, LANES, v128 } from "./instructions.ts";

export interface Step {
  readonly stage: Stage;
  readonly arithmetic: Arithmetic;
  readonly variant: Variant;
  readonly job: Local;
  /** The step's place on the tape. */
  readonly frame: Local;
  /** The steps that remain, this one included: as an integer, and as a float in every lane. */
  readonly count: Local;
  readonly remaining: Local;
}

/** Finds each lane's row, `shift` bytes on, and gives the addresses in them of the column of a value's register. */
function locate({ stage, job, count }: Step, shift: Code): (value: Word) => Code[] {
  const [columns, back, ...rows] = Array.from({ length: 2 + stage.lanes.count }, () => stage.local("i32"));
  stage.emit(columns.set(i32.load(job, JOB.columns)), back.set(i32.mul(count, i32.load(job, JOB.rowBytes))));
  for (const [lane, row] of rows.entries()) {
    stage.emit(row.set(i32.sub(i32.load(job, JOB.ends + 4 * lane), back)));
    const begun = i32.ge(row, i32.load(job, JOB.starts + 4 * lane));
    stage.emit(row.set(select(begun, i32.add(row, shift), i32.load(job, JOB.spareRow))));
  }
  return (value) => {
    const [address, offset] = stage.place(columns, value, 1);
    return rows.map((row, lane) => i32.add(row, i32.load(address, offset + 4 * lane)));
  };
}

type Reader = (value: Word) => Local;

function reader(step: Step): Reader {
  const { stored, computed } = step.variant;
  const addressesOf = locate(step, i32.const(0));
  return (value) => {
    const [first, ...rest] = addressesOf(value);
    let vector = LANES[stored].loadFirst(first);
    for (const [k, address] of rest.entries()) vector = LANES[stored].loadLane(address, vector, k + 1);
    return step.stage.hold(stored === computed ? vector : v128.promote(vector));
  };
}

function writer(step: Step): (value: Word, gradient: Code) => void {
  const { stage, variant } = step;
  const { lanes } = stage;
  const addressesOf = locate(step, i32.load(step.job, JOB.toGradient));
  // Adding and subtracting this rounds to 0 the dust that floors leave, which would breed denormals downstream.
  const coarse = lanes.const(Math.sqrt(RANGES[variant.stored].floor));
  return (value, gradient) => {
    const rounded = lanes.sub(lanes.add(gradient, coarse), coarse);
    const vector = stage.hold(variant.stored === variant.computed ? rounded : v128.demote(rounded));
    stage.emit(addressesOf(value).map((address, lane) => LANES[variant.stored].storeLane(address, vector, lane)));
  };
}

/**
 * A factor for all the weights of a step, which normalising takes out again. Without it a run of equal rows would round
 * the same way at every step, and in f32 log P would drift.
 */
function ditherOf({ stage, remaining }: Step): Local {
  const { lanes } = stage;
  const turns = stage.hold(lanes.mul(remaining, lanes.const(Math.SQRT1_2)));
  return stage.hold(lanes.add(lanes.sub(turns, lanes.nearest(turns)), lanes.const(1.5)));
}

function setScaled(stage: Stage, cell: Word, [first, ...rest]: Value, factor: Code): void {
  stage.set(cell, [stage.lanes.mul(first, factor), ...rest]);
}

function normalise({ stage, arithmetic }: Step, cells: List): void {
  const total = arithmetic.sum((visit) =>
    cells.eachFilled(([cell], first) => visit(stage.get(cell), arithmetic.one, first)),
  );
  const divide = arithmetic.divideBy(total);
  cells.each(([cell]) => stage.set(cell, divide(stage.get(cell))));
}

/** A cell's weight is e^(its largest logit) × the sum of its values' weights, which are relative to that logit. */
function weighLogits({ stage, arithmetic, variant, frame }: Step, cells: List, load: Reader, dither: Code): void {
  const { lanes } = stage;
  const { add, sub, mul, max } = lanes;
  const lowest = lanes.const(-Infinity);
  const largest = stage.fold(cells, lowest, (most, [cell, , from, to]) => {
    stage.byLength(from, to, 1, 1, (values) => {
      const keep = (most: Code, [value]: Word[]): Code => {
        const logit = load(value);
        stage.write(frame, value, [logit]);
        return max(logit, most);
      };
      stage.set(cell, [values.single ? load(cell) : stage.fold(values, lowest, keep)]);
    });
    return max(stage.get(cell)[0], most);
  });
  const shift = stage.hold(arithmetic.shift(largest));
  cells.each(([cell, , from, to, pool]) => {
    const own = stage.hold(stage.get(cell)[0]);
    const factor = stage.hold(dither);
    stage.byLength(from, to, 1, 1, (values) => {
      if (values.single) return;
      const total = stage.fold(values, lanes.const(0), (sum, [value]) => {
        const [logit] = stage.read(frame, value);
        const weight = stage.hold(flooredExp(stage, sub(logit, own), RANGES[variant.stored].floor));
        stage.write(frame, value, [weight]);
        return add(sum, weight);
      });
      stage.write(frame, pool, [total]);
      stage.emit(factor.set(mul(factor, total)));
    });
    setScaled(stage, cell, arithmetic.exp(sub(own, shift)), factor);
  });
}

function weighProbs({ stage, arithmetic }: Step, cells: List, load: Reader, dither: Code): void {
  const { lanes } = stage;
  cells.each(([cell, , from, to]) => {
    const total = stage.fold(stage.extent(from, to, 1), lanes.const(0), (sum, [value]) => lanes.add(sum, load(value)));
    setScaled(stage, cell, arithmetic.from(total), dither);
  });
}

/** Sets each cell's register to its probability. */
export function readRows(step: Step): void {
  const { stage, arithmetic, variant } = step;
  const { lanes } = stage;
  const load = reader(step);
  const dither = ditherOf(step);
  stage.list("sigmoids").each(([no, yes]) => {
    const x = load(yes);
    const weights = variant.probs
      ? [arithmetic.from(lanes.sub(lanes.const(1), x)), arithmetic.from(x)]
      : [arithmetic.one, arithmetic.exp(lanes.min(x, lanes.const(arithmetic.largestLogit)))];
    setScaled(stage, no, weights[0], dither);
    setScaled(stage, yes, weights[1], dither);
    normalise(step, listOf([[no], [yes]]));
  });
  stage.list("softmaxes").each(([from, to]) => {
    const cells = stage.extent(from, to, CELL_WORDS);
    (variant.probs ? weighProbs : weighLogits)(step, cells, load, dither);
    normalise(step, cells);
  });
}

/** Writes the rows' gradient. `slopeOf` gives d log P / d probability from the register of a cell's adjoint. */
export function writeGradient(step: Step, slopeOf: (adjoint: Word) => Value): void {
  const { stage, arithmetic, variant, frame } = step;
  const { lanes } = stage;
  const { add, sub, mul, div } = lanes;
  const store = writer(step);
  const slope = (adjoint: Word): Code => arithmetic.toFloat(slopeOf(adjoint), RANGES[variant.stored].floor ** -2);
  const prior = (cell: Word): Code => arithmetic.toFloat(stage.get(cell), 4);
  const posterior = (cell: Word, adjoint: Word): Code =>
    arithmetic.toFloat(arithmetic.times(slopeOf(adjoint), stage.get(cell)), 4);

  stage.list("sigmoids").each(([no, yes, noAdjoint, yesAdjoint]) => {
    if (variant.probs) store(yes, sub(slope(yesAdjoint), slope(noAdjoint)));
    else store(yes, sub(mul(posterior(yes, yesAdjoint), prior(no)), mul(posterior(no, noAdjoint), prior(yes))));
  });

  const forProbs = (cells: List, mean: Code): void => {
    const load = reader(step);
    const total = stage.fold(cells, lanes.const(0), (sum, [, , from, to]) =>
      stage.fold(stage.extent(from, to, 1), sum, (sum, [value]) => add(sum, load(value))),
    );
    cells.each(([, adjoint, from, to]) => {
      const gradient = stage.hold(div(sub(slope(adjoint), mean), total));
      stage.extent(from, to, 1).each(([value]) => store(value, gradient));
    });
  };
  const forLogits = (cells: List, mean: Code): void =>
    cells.each(([cell, adjoint, from, to, pool]) => {
      const gradient = stage.hold(sub(posterior(cell, adjoint), mul(prior(cell), mean)));
      stage.byLength(from, to, 1, 1, (values) => {
        if (values.single) return store(cell, gradient);
        const perWeight = stage.hold(div(gradient, stage.read(frame, pool)[0]));
        values.each(([value]) => store(value, mul(perWeight, stage.read(frame, value)[0])));
      });
    });
  stage.list("softmaxes").each(([from, to]) => {
    const cells = stage.extent(from, to, CELL_WORDS);
    const mean = stage.fold(cells, lanes.const(0), (sum, [cell, adjoint]) => add(sum, posterior(cell, adjoint)));
    (variant.probs ? forProbs : forLogits)(cells, mean);
  });
}
