import { expect } from "chai";
import { mnist, oneHotDigits } from "../../experiments/images.ts";
import { measure } from "../../experiments/measure.ts";
import * as digits from "../../experiments/tasks/digits.ts";
import { genes } from "../../experiments/tasks/genes.ts";
import { eventuallyAlwaysGreen, gridworld } from "../../experiments/tasks/gridworld.ts";
import { check } from "../../src/index.ts";
import { Random } from "../../src/random.ts";

describe("the thesis's experiments", () => {
  const taskOf = (trial, kind, pictures = oneHotDigits(4), trajectories = 64) =>
    digits.digitTask(trial, pictures, { trajectories, seed: 1, kind });

  it("make only true claims, but for the tenth that are meant to be wrong", () => {
    const falseShare = (trial) => {
      const random = new Random(1);
      const samples = Array.from({ length: 400 }, (_, index) => trial.sample(index, random));
      // Without its clocks, and with G's end supplied by the trace's, each claim is plainly true or false.
      const plain = (claim) => {
        const [[kind, formula]] = Object.entries(claim);
        return { [formula.startsWith("G_") ? "satisfies" : kind]: formula.replaceAll("_0.01", "") };
      };
      const traceOf = (sample) => sample.digits.map((digit) => [String(digit)]);
      return samples.filter((sample) => check(plain(sample.claim), traceOf(sample)) === 0).length / samples.length;
    };
    const { trial1, oneFormula, trial4, figure6, tenDigits, runs } = digits;
    for (const trial of [trial1, oneFormula, trial4, figure6, tenDigits, runs({ violates: true })]) {
      expect(falseShare(trial)).to.equal(0);
    }
    expect(falseShare(digits.wrongClaims)).to.be.within(0.06, 0.14);
  });

  it("colour the whole gridworld on every seed", async () => {
    for (let seed = 0; seed < 10; seed++) expect((await measure(gridworld(), { seed })).accuracy).to.equal(1);
  });

  it("find the green quadrant with one added example, and not without", async () => {
    expect((await measure(eventuallyAlwaysGreen(0), {})).accuracy).to.be.below(1);
    expect((await measure(eventuallyAlwaysGreen(1), {})).accuracy).to.equal(1);
  });

  it("learn from always alone by calibrating, even one trajectory a step", async () => {
    const task = taskOf(digits.trial3, "joint");
    expect((await measure(task, { objective: "likelihood" })).accuracy).to.be.below(0.5);
    expect((await measure(task, {})).accuracy).to.equal(1);
    expect((await measure(task, { batchSize: 1, epochs: 3 })).accuracy).to.equal(1);
  });

  it("gain nothing by calling independent names true together", async () => {
    const task = taskOf(digits.trial2, "independent");
    const { data } = (await measure(task, { epochs: 30 })).model.predict(task.test.frames);
    for (const [i, p] of data.entries()) expect(p).to.be.closeTo(i % 5 ? 0 : 1, 0.15);
  });

  it("learn handwritten digits with either network", async () => {
    const task = taskOf(digits.trial1, "joint", mnist({ heldOut: true }), 48);
    expect((await measure(task, {})).accuracy).to.be.above(0.95);
    expect((await measure(task, { network: "conv", epochs: 6 })).accuracy).to.be.above(0.9);
  });

  it("find gene motifs with a convolution", async () => {
    expect((await measure(genes(1000, 12), { network: "conv" })).balancedAccuracy).to.be.above(0.9);
  });
});
