import { expect } from "chai";
import { activities } from "../../../experiments/tasks/runs.ts";
import { diagnose, learn } from "../../../src/index.ts";
import { Random } from "../../../src/random.ts";
import { blobs, expectRefusal, vocabulary } from "../blobs.ts";

function noise(length, seed = 1) {
  const random = new Random(seed);
  return Array.from({ length }, () => [random.normal(), random.normal()]);
}

/** Each finding about these formulas as [code, severity, ...names]. */
async function found(vocabulary, formulas, { length = 4, more = [] } = {}) {
  const examples = formulas.map((satisfies, i) => ({ frames: noise(length, i), satisfies }));
  const { findings } = await diagnose([...examples, ...more], { vocabulary });
  for (const { cure } of findings) expect(cure).to.match(/\w+ \w+.*\.$/);
  return findings.map(({ code, severity, names }) => [code, severity, ...names]);
}

describe("diagnose", () => {
  const [two, three] = [{ independent: ["a", "b"] }, { exclusive: ["a", "b", "c"] }];

  it("finds nothing in examples that teach", async () => {
    expect(await diagnose(blobs().examples, { vocabulary })).to.deep.include({
      verdict: "unchecked",
      findings: [],
      worst: [],
      shares: [],
    });
  });

  it("finds names that no claim constrains, but allows one class for everything else", async () => {
    expect(await found(two, ["G a", "G !a"])).to.eql([["unconstrained", "fatal", "b"]]);
    expect(await found(two, ["G a & (b | !b)", "G !a"])).to.eql([["negatable", "fatal", "b"]]);
    expect(await found(three, ["G a", "G !a"])).to.eql([["unconstrained", "fatal", "b", "c"]]);
    expect(await found(three, ["G a", "G b"])).to.eql([]);
  });

  it("finds names that can be swapped, until a claim or a label tells them apart", async () => {
    const symmetric = ["F a & F b", "G !(b | a)"];
    expect(await found(two, symmetric)).to.eql([["swappable", "fatal", "a", "b"]]);
    expect(await found(three, ["G(a | b)", "G c"])).to.eql([["swappable", "fatal", "a", "b"]]);
    expect(await found(two, [...symmetric, "phases(a, b)"])).to.eql([]);
    expect(await found(two, symmetric, { more: [{ frames: noise(1), labels: [["a"]] }] })).to.eql([]);
  });

  it("finds a name that can be negated", async () => {
    const changes = ["G a | G !a", "F a & F !a"];
    expect(await found({ independent: ["a"] }, changes)).to.eql([["negatable", "fatal", "a"]]);
    expect(await found({ exclusive: ["a", "other"] }, changes)).to.eql([["negatable", "fatal", "a"]]);
    expect(await found({ independent: ["a"] }, [...changes, "a"])).to.eql([]);
  });

  it("finds claims that nearly every labelling of that length meets", async () => {
    const orders = ["F(a & F b)", "F(b & F a)"];
    expect(await found(three, orders, { length: 100 })).to.eql([["loose", "warning"]]);
    expect(await found(three, [...orders, "G c"], { length: 100 })).to.eql([["loose", "note"]]);
    expect(await found(three, orders, { length: 5 })).to.eql([]);
  });

  it("finds an expiry far shorter than its trajectory", async () => {
    const claims = ["G_0.1 a", "G_0.1 b"];
    expect(await found(three, claims, { length: 100 })).to.eql([["expiry", "warning"]]);
    expect(await found(three, claims, { length: 20 })).to.eql([]);
    const { findings } = await diagnose([{ frames: noise(100), satisfies: "G_0.1 a & F b" }], { vocabulary: three });
    expect(findings[0].message).to.contain("after about 10 of its 100 frames");
  });

  it("finds one claim that never shows the other side", async () => {
    const green = { independent: ["green"] };
    expect(await found(green, ["F G green"])).to.eql([["one-sided", "fatal", "green"]]);
    expect(await found(green, ["F G green", "F G green"])).to.eql([["one-sided", "warning", "green"]]);
    expect(await found(green, ["F G green", "G !green"])).to.eql([]);
  });
});

describe("completes on recordings that linger", () => {
  const claim = (a, b) => ({ completes: `F(${a} & F ${b})` });
  const { examples, vocabulary } = activities(1, { claim, trajectories: 12, background: false });
  const verdictOn = async (list, group = vocabulary) => (await diagnose(list, { vocabulary: group })).verdict;

  it("is refused before training, with the claim to use", async () => {
    expect(await verdictOn(examples)).to.equal("misleading");
    const onProgress = () => expect.fail("It trained.");
    const advice = /linger.*"satisfies: F\(a & F b\)".*phases.*insist: true/;
    await expectRefusal(() => learn(examples, { vocabulary, onProgress }), "misleading-claim", advice);
  });

  it("is trained on, with a warning, when the user insists", async () => {
    const { report } = await learn(examples, { vocabulary, insist: true, epochs: 2 });
    expect(report.findings.find(({ code }) => code === "lingering").severity).to.equal("warning");
  });

  it("is not seen in runs that stop on the first frame of their goal", async () => {
    const stopped = examples.map(({ frames, completes }) => ({
      frames: [...frames.slice(0, 25), frames.at(-1)],
      completes,
    }));
    expect(await verdictOn(stopped)).to.equal("unchecked");
  });

  it("is not seen in a smooth approach to the goal", async () => {
    const approaches = Array.from({ length: 12 }, (_, i) => ({
      frames: noise(30 + i, i).map(([x, y], t) => [30 + i - t + 0.1 * x, 0.1 * y]),
      completes: "F goal",
    }));
    expect(await verdictOn(approaches, { independent: ["goal"] })).to.equal("unchecked");
  });
});
