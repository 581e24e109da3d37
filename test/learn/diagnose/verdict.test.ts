import { expect } from "chai";
import { oneHotDigits } from "../../../experiments/images.ts";
import { digitTask, trial3 } from "../../../experiments/tasks/digits.ts";
import { resolveVocabulary } from "../../../src/automata/vocabulary.ts";
import { formatReport, learn, loadModel, TempogradError, UndeterminedError } from "../../../src/index.ts";
import { judge } from "../../../src/learn/diagnose/verdict.ts";
import { Random } from "../../../src/random.ts";
import { accuracy, blobs, failure, NAMES, vocabulary } from "../blobs.ts";

const fatal = ({ findings }) => findings.filter(({ severity }) => severity === "fatal").map(({ code }) => code);

describe("the report on a trained model", () => {
  it("is unchecked when the claims taught and there are no labels, and is saved", async () => {
    const model = await learn(blobs().examples, { vocabulary });
    const { verdict, findings, shares, worst } = model.report;
    expect([verdict, findings, worst.length]).to.eql(["unchecked", [], 10]);
    expect(shares.map(({ name }) => name)).to.eql(NAMES);
    for (const { share } of shares) expect(share).to.be.closeTo(1 / 3, 0.1);
    expect(loadModel(model.save()).report).to.eql(model.report);
    expect(model.report.checks.map(({ name, result }) => `${name}: ${result}`)).to.eql([
      "claims: passed",
      "held-out fit: passed",
      "agreement: passed",
      "accuracy: not run",
    ]);
    expect(model.report.accuracy).to.equal(undefined);
    expect(formatReport(model.report)).to.match(/^Verdict: unchecked\n.*30 more labelled moments/s);
  });

  it("lists the wrong claims as the worst", async () => {
    const { examples } = blobs({ count: 150 });
    examples[30] = { frames: examples[30].frames, completes: "F b", name: "tuesday" };
    examples[61] = { frames: examples[61].frames, completes: "F c" };
    const { worst, findings, verdict } = (await learn(examples, { vocabulary })).report;
    expect(worst.slice(0, 2).map(({ place, claim }) => `${place} ${claim}`)).to.have.members([
      'example "tuesday" completes: F b',
      "example 61 completes: F c",
    ]);
    expect(findings.find(({ code }) => code === "misfit").examples).to.include.members([30, 61]);
    expect(verdict).to.equal("unchecked");
  });

  it("ranks a long recording with a wrong stretch below short ones that are right", async () => {
    const random = new Random(1);
    const recording = (runs, length) => ({
      frames: runs.flatMap((run) =>
        Array.from({ length }, () => [0, 1, 2].map((k) => +(k === run) + 0.1 * random.normal())),
      ),
      satisfies: `phases(${runs.map((run) => NAMES[run])})`,
    });
    const examples = Array.from({ length: 18 }, (_, i) => recording([i % 3, (i + 1 + (i % 2)) % 3], 20));
    const long = recording([0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2], 40);
    examples.push({ ...long, satisfies: "phases(a, b, c, a, b, c, a, b, c, a, c)" });
    const model = await learn(examples, { vocabulary });
    const gains = (await model.evaluate(examples)).claims.examples.map(({ logP, logChance }) => logP - logChance);
    expect(gains[18]).to.equal(Math.max(...gains));
    expect(model.report.worst[0].index).to.equal(18);
  });

  it("warns of a name that is never true", async () => {
    const { report } = await learn(blobs().examples, { vocabulary: { exclusive: [...NAMES, "unused"] } });
    expect(report.verdict).to.equal("doubtful");
    expect(formatReport(report)).to.match(/^Verdict: doubtful\nwarning: .*"unused" is never true.\n {2}Add examples/);
  });
});

describe("labels that are undetermined", () => {
  it("give an error that carries the report and the model", async () => {
    const task = digitTask(trial3, oneHotDigits(4), { trajectories: 120, seed: 1, kind: "joint" });
    const thesis = { vocabulary: task.vocabulary, objective: "likelihood", epochs: 1, batchSize: 1 };
    const error = await failure(() => learn(task.examples, thesis));
    expect(error).to.be.instanceOf(UndeterminedError).and.instanceOf(TempogradError);
    expect([error.code, error.report.verdict]).to.eql(["undetermined", "undetermined"]);
    expect(fatal(error.report)).to.include("constant");
    expect(error.message).to.match(/always true.*"calibrated"/);
    expect(Object.keys(error)).not.to.include("model");
    const model = loadModel(error.model.save());
    expect(model.report).to.eql(error.report);
    expect((await model.evaluate([task.test])).labels.accuracy).to.be.below(0.3);
  });

  it("are found when the frames are all alike", async () => {
    const examples = blobs().examples.map((one) => ({ ...one, frames: one.frames.map(() => [1, 2]) }));
    expect(fatal((await failure(() => learn(examples, { vocabulary }))).report)).to.include("chance");
  });

  it("are found when the frames can only be memorised", async () => {
    const random = new Random(1);
    const noise = () => Array.from({ length: 32 }, () => random.normal());
    const examples = blobs({ count: 60 }).examples.map((one) => ({ ...one, frames: one.frames.map(noise) }));
    expect(fatal((await failure(() => learn(examples, { vocabulary }))).report)).to.eql(["memorised"]);
  });

  it("are found when starts fit alike and disagree", async () => {
    // Exchanging a with b and c with d together changes no claim, though neither exchange alone is harmless.
    const random = new Random(1);
    const run = (axis) => Array.from({ length: 30 }, () => [0, 1, 2, 3].map((i) => random.normal() + 8 * (i === axis)));
    const examples = Array.from({ length: 12 }, (_, i) => ({
      frames: [...run(i % 2), ...run(2 + (i % 2))],
      satisfies: "phases(a, c) | phases(b, d)",
    }));
    for (const seed of [1, 2, 3]) {
      const { report } = await learn(examples, { vocabulary: { exclusive: [..."abcd"] }, seed, insist: true });
      expect(report.verdict).to.be.oneOf(["doubtful", "undetermined"]);
      expect(report.findings.map(({ code }) => code)).to.include("disagreement");
    }
  });
});

describe("small tasks that can be learned", () => {
  it("are never refused for being cut short", async () => {
    for (const count of [3, 12, 48]) {
      for (const epochs of [1, 2]) {
        const { report } = await learn(blobs({ count }).examples, { vocabulary, epochs, learningRate: 1e-5 });
        expect(report.verdict).to.equal("doubtful");
        expect(report.findings.at(-1).cure).to.match(/^Train for more epochs/);
      }
    }
  });

  it("are not taken for memorised where shuffled frames meet the claims too", async () => {
    const random = new Random(1);
    const frame = (name) => [Number(name === "a") + 0.1 * random.normal(), random.normal()];
    const examples = Array.from({ length: 30 }, () => ({
      frames: random.shuffle(["a", "other", "other"]).map(frame),
      satisfies: "F a",
    }));
    const model = await learn(examples, { vocabulary: { exclusive: ["a", "other"] } });
    const labels = Array.from({ length: 100 }, (_, i) => (i % 2 ? "a" : "other"));
    expect(accuracy(model, { frames: labels.map(frame), labels })).to.be.above(0.95);
  });
});

describe("starts that disagree with a continued model", () => {
  const outcome = {
    dataset: { vocabulary: resolveVocabulary({ exclusive: ["a", "b"] }), recordings: [] },
    scored: [{ recording: { length: 2 }, logits: Float32Array.of(1, 0, 0, 1) }],
    proofs: [],
    isAligned: true,
  };
  const verdictOf = (fit, continuesSound) =>
    judge({ ...outcome, evidence: { fit, agreement: 0.4, judgements: [] }, continuesSound }).verdict;

  it("count against it, unless labels confirmed the earlier model and the new claims fit", () => {
    expect([verdictOf(1, false), verdictOf(0.5, true), verdictOf(1, true)]).to.eql([
      "doubtful",
      "doubtful",
      "unchecked",
    ]);
  });
});
