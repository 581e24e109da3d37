import { expect } from "chai";
import { measure } from "../../../experiments/measure.ts";
import { activities, inOrder } from "../../../experiments/tasks/runs.ts";
import { diagnose, learn } from "../../../src/index.ts";
import { noiseBound, piecesOf } from "../../../src/learn/features/pieces.ts";
import { Random } from "../../../src/random.ts";
import { accuracyOn, record, vocabulary } from "../sensors.ts";

describe("recordings that persist", () => {
  it("are cut where they change, and nowhere else", () => {
    const random = new Random(1);
    const levelAt = (t) => (t < 40 ? 0 : t < 130 ? 3 : -1);
    const data = Float32Array.from({ length: 200 * 8 }, (_, i) => levelAt(i >> 3) + random.normal());
    const sketch = { data, shape: [200, 8] };
    expect(piecesOf(sketch, noiseBound([sketch], 1), 1).map(({ end }) => end)).to.eql([40, 130, 200]);
  });

  it("teach through claims that any noisy labelling meets", async () => {
    const task = activities(7, { claim: inOrder, trajectories: 36 });
    const { accuracy, model } = await measure(task, { seed: 1 });
    expect(accuracy).to.be.above(0.97);
    expect(model.report.verdict).to.equal("unchecked");
    expect((await measure(task, { seed: 1, persistence: false })).accuracy).to.be.below(0.8);
  });

  it("do so when their noise drifts", async () => {
    expect((await measure(activities(7, { claim: inOrder, trajectories: 36, memory: 0.6 }), {})).accuracy).to.be.above(
      0.95,
    );
  });

  it("teach from one long order", async () => {
    const order = "walk run sit run walk sit walk run walk sit run sit".split(" ");
    const examples = [{ frames: record(order).frames, satisfies: `phases(${order})` }];
    const model = await learn(examples, { vocabulary, window: 16 });
    expect(await accuracyOn(model, record(order, { seed: 2 }))).to.be.above(0.93);
  });

  it("keep a common class that overlaps a rare one", async () => {
    const random = new Random(1);
    const centres = { rest: [0, 0], a: [2.5, 0], b: [0, 8], c: [0, -8] };
    const framesOf = (labels) => labels.map((name) => centres[name].map((x) => x + random.normal()));
    const examples = Array.from({ length: 36 }, (_, i) => {
      const order = ["rest", "abc"[i % 3], "rest", "bcacab"[i % 6], "rest"];
      return { frames: framesOf(order.flatMap((name) => Array(40).fill(name))), satisfies: `phases(${order})` };
    });
    const model = await learn(examples, { vocabulary: { exclusive: Object.keys(centres) } });
    const labels = Array(500).fill("rest");
    expect(await accuracyOn(model, { frames: framesOf(labels), labels })).to.be.above(0.9);
  });

  it("are told from those that change at every step, and the plan says why", async () => {
    const { examples, vocabulary } = activities(1, { claim: inOrder, trajectories: 12 });
    const methodFor = async (list, options = {}) => (await diagnose(list, { vocabulary, ...options })).plan.method;
    const random = new Random(1);
    expect((await methodFor(examples)).value).to.equal("alignment");
    const shuffled = await methodFor(examples.map((one) => ({ ...one, frames: random.shuffle([...one.frames]) })));
    expect(shuffled.value).to.equal("gradient");
    expect(shuffled.reason).to.match(/no more alike/);
    expect((await methodFor(examples, { persistence: false })).reason).to.match(/persistence/);
  });
});
