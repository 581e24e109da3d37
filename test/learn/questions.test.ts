import { expect } from "chai";
import { learn } from "../../src/index.ts";
import { blobs, vocabulary } from "./blobs.ts";
import * as sensors from "./sensors.ts";

describe("questions", () => {
  it("cover each class with distinct moments that have no label yet", async () => {
    const examples = sensors
      .recordings()
      .map((one, i) => ({ ...one, labels: i ? [] : [{ start: 0, end: 100, names: "walk" }] }));
    const model = await learn(examples, { vocabulary: sensors.vocabulary, window: 16 });
    const questions = await model.questions(examples, 11);
    expect(new Set(questions.map(({ example, row }) => `${example} ${row}`)).size).to.equal(11);
    expect(questions.filter(({ example, row }) => example === 0 && row < 100)).to.eql([]);
    const counts = sensors.MOTIONS.map((name) => questions.filter(({ guess }) => `${guess}` === name).length);
    expect(counts).to.eql([3, 4, 4]);
    for (const { example, row } of questions) expect(row).to.be.within(0, examples[example].frames.length - 1);
  });

  it("can be about bare frames, of which there may be too few", async () => {
    const { examples, test } = blobs();
    const model = await learn(examples, { vocabulary });
    const questions = await model.questions([{ frames: test.frames.slice(0, 5) }], 9);
    expect(questions.map(({ row, guess }) => `${row} ${guess}`)).to.have.members(["0 a", "1 b", "2 c", "3 a", "4 b"]);
  });
});
