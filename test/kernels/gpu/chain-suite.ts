// The automaton chain beside the float64 reference, on inputs that the conformance cases leave out.
import { expect } from "chai";
import { chain, resident, sum, valueAndGrad } from "../../../src/autodiff/index.ts";
import { Random } from "../../../src/random.ts";
import { reference } from "../../../src/reference.ts";
import { score } from "../../../src/score.ts";
import { expectClose } from "../suite.ts";

const vocabulary = [{ independent: ["a", "b"] }, { exclusive: ["c", "d", "other"] }, { joint: ["e", "f"] }];
const WIDTH = 9;
const CLAIMS = [
  { completes: "F_0.01(a & F_0.01 c)" },
  { satisfies: "G((a & e) -> F_0.1(b ^ d))" },
  { violates: "G a | G b" },
  { satisfies: "phases(c, d, f)" },
  { satisfies: "false" },
  { satisfies: "true" },
  { completes: "G_1e-60 !d" },
];

export function numbers(shape, draw) {
  const random = new Random(3);
  return { data: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => draw(random, i)), shape };
}

/** Some are 0, where a probability still has a derivative. */
function probabilities(batch, steps) {
  const probs = numbers([batch, steps, WIDTH], (random) => random.pick([0, 1, 0.3, 0.6, 0.9, 0.5, 0.1]));
  for (let row = 0; row < probs.data.length; row += WIDTH) {
    for (const group of [probs.data.subarray(row + 2, row + 5), probs.data.subarray(row + 5, row + 9)]) {
      group[group.length - 1] += 0.5;
      const total = group.reduce((a, b) => a + b);
      group.set(group.map((p) => p / total));
    }
  }
  return probs;
}

export function chainSuite(backend) {
  async function throughAutodiff({ logits, probs, ...rest }) {
    const logP = (x) => chain({ vocabulary, ...rest, [logits ? "logits" : "probs"]: x });
    const { gradient } = await valueAndGrad((x) => sum(logP(x)), { backend: backend() })(logits ?? probs);
    const held = resident(logits ?? probs, { backend: backend() });
    const { data } = await held.run(logP);
    held.dispose();
    return { logP: data, gradient };
  }

  async function expectReference(options) {
    const { logP, gradient } = await throughAutodiff(options);
    const expected = score({ vocabulary, ...options, gradient: true, precision: "f64", backend: reference });
    expectClose(logP, expected.logP, 1e-4, "log P");
    expectClose(gradient.data, expected.gradient.data, 1e-4, "the gradient's");
  }

  describe("the automaton chain", () => {
    const lengths = [30, 1, 7, 2, 30, 19, 4, 30, 3, 12, 9, 1, 2, 25];
    const mixed = { claims: [...CLAIMS, ...CLAIMS], lengths };
    const shape = [lengths.length, 30, WIDTH];

    for (const scale of [2, 1000]) {
      it(`mixes formulas, claims and lengths, with logits up to ±${scale}`, () =>
        expectReference({ ...mixed, logits: numbers(shape, (random) => scale * (2 * random.uniform() - 1)) }));
    }

    it("keeps small differences between large logits", () =>
      expectReference({ ...mixed, logits: numbers(shape, (random) => 998 + 2 * random.uniform()) }));

    it("takes probabilities", () => expectReference({ ...mixed, probs: probabilities(lengths.length, 30) }));

    it("runs one long trajectory among short ones", () =>
      expectReference({
        claims: CLAIMS[1],
        lengths: [2, 400, 3],
        logits: numbers([3, 400, WIDTH], (random) => random.normal()),
      }));

    it("runs a batch of many groups, back to back and padded", async () => {
      const random = new Random(5);
      const lengths = Array.from({ length: 40 }, () => random.pick([1, 3, 5, 6, 45]));
      const batch = { claims: lengths.map(() => random.pick(CLAIMS)), lengths };
      for (const rows of [[lengths.reduce((a, b) => a + b)], [lengths.length, 45]]) {
        await expectReference({ ...batch, logits: numbers([...rows, WIDTH], (random) => 3 * random.normal()) });
      }
    });

    it("stays finite on the largest logits", async () => {
      const logits = numbers([2, 40, WIDTH], (random) => 3e38 * (2 * random.uniform() - 1));
      const { logP, gradient } = await throughAutodiff({ claims: CLAIMS.slice(0, 2), logits });
      expect([...logP, ...gradient.data].filter((x) => !Number.isFinite(x))).to.eql([]);
    });
  });
}
