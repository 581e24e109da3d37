import { expect } from "chai";
import { resolveVocabulary } from "../../src/automata/vocabulary.ts";
import { readExamples } from "../../src/learn/data/examples.ts";
import { Context } from "../../src/learn/features/context.ts";
import { createFraming } from "../../src/learn/features/framing.ts";
import { learn } from "../../src/learn/public.ts";
import { KINDS, modelOf, rowsFor } from "./model/zoo.ts";

describe("recordings with gaps", () => {
  const vocabulary = { exclusive: ["a", "b"] };
  const read = (example) =>
    readExamples([example], "example", {
      vocabulary: resolveVocabulary(vocabulary),
      framing: createFraming({ window: 4, stride: 2 }),
      visit() {},
    });
  const frames = Array.from({ length: 17 }, (_, row) => [row]);

  it("frames each stretch by itself, under one claim", async () => {
    const labels = [7, 9, 16].map((start) => ({ start, end: start + 1, names: "a" }));
    const [recording] = await read({ frames, gaps: [7, 9], satisfies: "phases(a, b)", labels });
    const { data, gaps } = await recording.load();
    expect([...data].filter((_, i) => i % 4 === 0)).to.eql([0, 2, 9, 11, 13]);
    expect(gaps).to.eql([2]);
    expect(recording.statements[0]).to.include({ start: 0, end: 5 });
    expect(recording.labels.map(({ start, end }) => [start, end]).join(" ")).to.equal("2,3 4,5");
  });

  it("refuses gaps that are not rising rows, or that leave no window", async () => {
    const faults = [[0], [5, 5], [17], [1.5], 3].map((gaps) => [gaps, "gaps is"]);
    for (const [gaps, message] of [...faults, [[3, 6, 9, 12, 15], "one window needs 4"]])
      expect(await read({ frames, gaps, satisfies: "F a" }).catch(String)).to.include(message);
  });

  it("gives a step the context that it would have if its stretch stood alone", () => {
    const [data, shape] = [Float32Array.from({ length: 20 }, (_, t) => t * t), { features: 1, scales: 3 }];
    const [whole, alone] = [new Float32Array(7), new Float32Array(7)];
    for (let t = 0; t < 20; t++) {
      new Context({ data, shape: [20, 1], gaps: [5, 12] }, shape).write(t, 0, 20, whole, 0);
      const [start, end] = t < 5 ? [0, 5] : t < 12 ? [5, 12] : [12, 20];
      new Context({ data, shape: [20, 1] }, shape).write(t, start, end, alone, 0);
      expect(whole).to.eql(alone);
    }
  });

  it("segments as it would each stretch", () => {
    for (const kind of Object.values(KINDS)) {
      const [model, rows] = [modelOf(kind), rowsFor(kind)];
      const [length, ...rest] = rows.shape;
      const [gap, width] = [(length >> 1) + 1, rows.data.length / length];
      const apart = [
        [0, gap],
        [gap, length],
      ].flatMap(([first, last]) =>
        model
          .segment({ data: rows.data.subarray(first * width, last * width), shape: [last - first, ...rest] })
          .map(({ start, end, names }) => [first + start, first + end, names]),
      );
      expect(model.segment(rows, { gaps: [gap] }).map(({ start, end, names }) => [start, end, names])).to.eql(apart);
    }
  });

  it("learns, aligns, evaluates and asks by the recording's own rows", async () => {
    // Rows 100 to 102 stand alone, and are wild.
    const levelOf = (row, first) => (row >= 100 && row < 103 ? 1e6 : +(row < 150 === first) + Math.sin(row) / 9);
    const examples = [true, false, true].map((first) => ({
      frames: Array.from({ length: 300 }, (_, row) => [levelOf(row, first)]),
      gaps: [100, 103],
      satisfies: first ? "phases(a, b)" : "phases(b, a)",
    }));
    const model = await learn(examples, { vocabulary, window: 8, threads: 1 });
    const { frames, gaps, satisfies } = examples[0];
    const [before, after, last] = model.align(frames, { satisfies }, { gaps });
    expect([before.start, before.end, after.start, last.end]).to.eql([0, 100, 103, 300]);
    expect(last.start).to.be.closeTo(150, 4);
    const { labels } = await model.evaluate([{ frames, gaps, labels: [before, after, last] }]);
    expect(labels.segments.accuracy).to.be.above(0.98);
    for (const { example, row, guess } of await model.questions(examples, 40))
      if (Math.abs(row - 150) > 8) expect(Math.round(examples[example].frames[row][0])).to.equal(+(guess[0] === "a"));
  });
});
