import * as layers from "../../src/autodiff/layers.ts";
import { learn } from "../../src/index.ts";
import { blobs, expectRefusal, vocabulary } from "./blobs.ts";

describe("learn refuses", () => {
  const { examples } = blobs({ count: 6 });
  const row = [1, 2, 3, 4];
  const frames = [row, row];
  let calls = 0;

  for (const [what, example, code, message] of [
    ["a bad formula", { frames, satisfies: "F (a &" }, "syntax", /^example 6: .*\^/s],
    ["an unknown name", { frames, satisfies: "F bb" }, "unknown-name", /^example 6: .*Did you mean "b"/s],
    ["no claim", { frames }, "bad-claim", /^example 6: .*satisfies/],
    ["two claims", { frames, satisfies: "a", violates: "b" }, "bad-claim", /^example 6/],
    [
      "an unknown field",
      { frames, satisfies: "a", lables: ["a", "b"] },
      "bad-value",
      /"lables".*Did you mean "labels"/,
    ],
    [
      "an unknown field of a claim",
      { frames, claims: [{ satisfies: "a", stop: 1 }] },
      "bad-value",
      /claims\[0\].*"stop"/,
    ],
    ["a weight of 0", { frames, claims: [{ satisfies: "a", weight: 0 }] }, "bad-claim", /weight must be/],
    ["a span too short", { frames, claims: [{ satisfies: "phases(a, b)", start: 1 }] }, "impossible-claim", /1 step/],
    ["an interval outside", { frames, labels: [{ start: 2, end: 4, names: "a" }] }, "bad-value", /outside the 2/],
    ["an interval backwards", { frames, labels: [{ start: 1, end: 0, names: "a" }] }, "bad-value", /come later/],
    ["an interval without bounds", { frames, labels: [{ names: "a" }] }, "bad-value", /no start/],
    ["times without a rate", { frames, labels: [{ startTime: 0, endTime: 1, names: "a" }] }, "bad-option", /rate/],
    [
      "intervals that conflict",
      { frames, labels: [..."ab"].map((names) => ({ start: 0, end: 2, names })) },
      "bad-value",
      /both/,
    ],
    ["no frames", { satisfies: "a" }, "bad-shape", /^example 6: frames is undefined/],
    ["what is no example", null, "bad-shape", /^example 6/],
    ["an empty trajectory", { frames: [], satisfies: "a" }, "empty", /^example 6: frames has shape \[0\]/],
    ["another shape", { frames: [[1, 2]], satisfies: "a" }, "bad-shape", /^example 6: .*\[1, 2\].*\[steps, 4\]/],
    ["NaN", { frames: [row, [1, NaN, 3, 4]], satisfies: "a", name: "x" }, "bad-value", /^example "x": frames\[1, 1\]/],
    ["too short a trajectory", { frames, satisfies: "phases(a, b, c)" }, "impossible-claim", /^example 6: .*3/],
    ["completes on a G", { frames, completes: "G !a & F b" }, "impossible-claim", /^example 6: .*satisfies/],
    ["too few labels", { frames, labels: ["a"] }, "bad-shape", /labels has 1 entries.*2 steps/],
    ["an unknown label", { frames, labels: ["a", "cc"] }, "unknown-name", /^example 6: labels\[1\]: .*"c"/],
    ["a number as a label", { frames, labels: [0, 1] }, "bad-value", /labels\[0\]: It is 0/],
    ["lazy frames that change", { frames: () => (calls++ ? [row] : frames), satisfies: "a" }, "bad-shape", /had 2/],
  ]) {
    it(what, () => expectRefusal(() => learn([...examples, example], { vocabulary }), code, message));
  }

  for (const [what, options, code, message] of [
    ["no vocabulary", { vocabulary: undefined }, "bad-vocabulary", /exclusive/],
    ["a misspelt option", { epoch: 3 }, "bad-option", /Did you mean "epochs"/],
    ["sound without a rate", { audio: true }, "bad-option", /rate/],
    ["a bad number", { batchSize: 0 }, "bad-option", /batchSize must be/],
    ["an unknown network", { network: "cnv" }, "bad-option", /Did you mean "conv"/],
    ["a network of the wrong width", { network: layers.dense(5) }, "bad-shape", /layer of 3 units/],
    ["pictures that are not", { network: "conv2d" }, "bad-shape", /\[height, width, channels\]/],
    ["a bad validation example", { validation: [{ frames, satisfies: "z" }] }, "unknown-name", /^validation example 0/],
    ["a rate that overflows", { learningRate: 1e30 }, "diverged", /learningRate/],
  ]) {
    it(what, () => expectRefusal(() => learn(examples, { vocabulary, ...options }), code, message));
  }

  it("pictures with their channels first", () => {
    const example = { frames: { data: new Uint8Array(3 * 8 * 8), shape: [1, 3, 8, 8] }, satisfies: "a" };
    return expectRefusal(() => learn([example], { vocabulary, network: "conv" }), "bad-shape", /channels last/);
  });

  it("no examples", async () => {
    await expectRefusal(() => learn([], { vocabulary }), "empty", /no examples/);
    await expectRefusal(() => learn(examples[0], { vocabulary }), "bad-value", /Pass an array/);
    await expectRefusal(() => learn([{ frames, labels: [null, null] }], { vocabulary }), "empty", /null/);
  });
});
