import { expect } from "chai";
import { learn } from "../../../src/index.ts";
import { sampleOf } from "../../../src/learn/align/sequences.ts";
import { noveltyOf } from "../../../src/learn/align/splices.ts";
import { Random } from "../../../src/random.ts";

/** Runs of 30 frames. A class is a point, which noise blurs a little. */
function recordingOf(order, pointOf, random) {
  const labels = [...order].flatMap((name) => Array(30).fill(name));
  return { frames: labels.map((name) => pointOf(name).map((x) => x + 0.1 * random.normal())), labels };
}

function accuracyOf(model, { frames, labels }) {
  const said = model.segment(frames).flatMap(({ start, end, names }) => Array(end - start).fill(names[0]));
  return said.filter((name, t) => name === labels[t]).length / labels.length;
}

describe("learning from few runs", () => {
  it("expects new neighbours as often as it has seen some only once", () => {
    const novelty = (...orders) => noveltyOf(orders.map((order) => [...order].map((symbol) => ({ symbol }))));
    expect(novelty("abcd")).to.equal(1);
    expect(novelty("abc", "abc")).to.equal(0);
    // Of the nine runs, only the last b and d have neighbours of their own.
    expect(novelty("abc", "abc", "abd")).to.equal(2 / 9);
  });

  it("segments orders that it has not seen", async () => {
    const pointOf = (name) => [2 * "abcde".indexOf(name)];
    for (const seed of [1, 2, 3]) {
      const random = new Random(seed);
      const vocabulary = { exclusive: [..."abcde"] };
      const model = await learn([recordingOf("cdeba", pointOf, random)], { vocabulary, seed });
      for (const order of ["dbdbec", "ecadc"])
        expect(accuracyOf(model, recordingOf(order, pointOf, random)), order).to.be.above(0.97);
    }
  });

  it("samples a large set so that each symbol is there, whichever recording names it", () => {
    const recordings = Array.from({ length: 50 }, (_, i) => ({ start: 10 * i, end: 10 * i + 10 }));
    const steps = { data: new Float32Array(500), shape: [500, 1] };
    const all = {
      steps,
      symbolCount: 3,
      recordings,
      hints: [],
      labelled: new Int32Array(),
      labels: new Float32Array(1500),
    };
    for (const rare of recordings) {
      const claims = recordings.map((one) => ({ ...one, graph: { symbols: [-1, 0, one === rare ? 2 : 1] } }));
      const { origins } = sampleOf({ ...all, claims }, 50);
      expect([...origins]).to.include(rare.start);
      expect(origins.length).to.be.within(50, 60);
    }
  });

  it("keeps a class that only one of many recordings has", async () => {
    const orders = ["cz", ...Array(3).fill(["ab", "bc", "ca", "ba", "cb"]).flat()];
    for (const seed of [1, 2, 3]) {
      const random = new Random(seed);
      const points = new Map([..."abcz"].map((name) => [name, Array.from({ length: 8 }, () => random.normal())]));
      const record = (order) => recordingOf(order, (name) => points.get(name), random);
      const examples = orders.map((order) => ({ frames: record(order).frames, satisfies: `phases(${[...order]})` }));
      const model = await learn(examples, { vocabulary: { exclusive: [..."abcz"] }, seed });
      expect(accuracyOf(model, record("czaz"))).to.be.above(0.97);
    }
  });
});
