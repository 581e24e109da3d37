import { expect } from "chai";
import { chain, grad, sum } from "../../../src/autodiff/index.ts";
import { resolveVocabulary } from "../../../src/automata/vocabulary.ts";
import { transcriptProgram } from "../../../src/gltl/transcripts.ts";
import { compile, parse, score } from "../../../src/index.ts";
import { reference } from "../../../src/kernels/reference/backend.ts";
import { TUNING } from "../../../src/kernels/wasm/chain-plan.ts";
import { Random } from "../../../src/random.ts";
import { assertLogP, assertNear, TOLERANCES } from "../../conformance/suite.ts";

const namesOf = (count) => Array.from({ length: count }, (_, k) => `c${k}`);

/** Runs of which none has the name of one that it can meet. */
function drawTranscript(random, classes, count) {
  const runs = [];
  while (runs.length < count) {
    const [last, before] = [runs.at(-1), runs.at(-2)];
    const name = `c${random.below(classes)}`;
    if (name === last?.name || (last?.optional && name === before?.name)) continue;
    runs.push({ name, optional: classes > 2 && !last?.optional && random.below(2) === 0 });
  }
  return `phases(${runs.map(({ name, optional }) => name + (optional ? "?" : ""))})`;
}

function drawBatch(random, scale, count = 3) {
  const classes = random.between(2, 9);
  const vocabulary = [{ independent: ["x"] }, { exclusive: namesOf(classes) }].slice(random.below(2));
  const { width } = resolveVocabulary(vocabulary).layout;
  const claims = Array.from({ length: count }, () => ({
    satisfies: drawTranscript(random, classes, random.between(32, 37)),
  }));
  const lengths = claims.map(() => random.between(15, 70));
  const data = new Float32Array(count * 70 * width).map(() => scale * (2 * random.uniform() - 1));
  return { vocabulary, claims, lengths, logits: { data, shape: [count, 70, width] } };
}

/** The same claims in a form that is compiled. */
const compiled = (claims) => claims.map(({ satisfies }) => ({ satisfies: `true & ${satisfies}` }));

function assertAgree(got, want, precision) {
  for (const [b, logP] of want.logP.entries()) assertLogP(got.logP[b], logP, precision, 70, `trajectory ${b}`);
  for (const [i, slope] of want.gradient.data.entries())
    assertNear(got.gradient.data[i], slope, TOLERANCES[precision].gradient, `gradient ${i}`);
}

describe("transcripts", () => {
  it("score as their compiled automata do, on their own kernel and as a graph", () => {
    const random = new Random(1);
    const outcomes = new Set();
    for (const scale of [1, 1, 1, 5, 5, 40, 40, 1000, 1000, 1000]) {
      const options = { ...drawBatch(random, scale), gradient: true };
      for (const claim of options.claims)
        expect(transcriptProgram(claim, resolveVocabulary(options.vocabulary))).to.have.property("transcript");
      const want = score({ ...options, claims: compiled(options.claims), precision: "f64", backend: reference });
      for (const logP of want.logP) outcomes.add(Number.isFinite(logP));
      for (const precision of ["f32", "f64"]) assertAgree(score({ ...options, precision }), want, precision);
      assertAgree(score({ ...options, precision: "f64", backend: reference }), want, "f64");
    }
    expect(outcomes.size).to.equal(2);
  });

  it("score the same when a whole batch shares one", () => {
    const options = { ...drawBatch(new Random(5), 5, 6), gradient: true };
    options.claims.fill(options.claims[0], 0, 5);
    const want = score({ ...options, claims: compiled(options.claims), precision: "f64", backend: reference });
    expect(want.logP.some(Number.isFinite)).to.equal(true);
    assertAgree(score(options), want, "f32");
  });

  it("take probabilities too", () => {
    const { logits, ...rest } = drawBatch(new Random(2), 1);
    const { size } = resolveVocabulary(rest.vocabulary).layout.variables.at(-1);
    const options = { ...rest, probs: { ...logits, data: logits.data.map(() => 1 / size) }, gradient: true };
    assertAgree(score(options), score({ ...options, claims: compiled(rest.claims) }), "f32");
  });

  it("count the alignments of CTC", () => {
    // With no label repeated, L labels have C(T + L, 2L) alignments: here C(30, 20).
    const labels = namesOf(11).slice(1);
    const claims = { satisfies: `phases(${labels.map((name) => `c0?, ${name}`)}, c0?)` };
    const logits = { data: new Float64Array(20 * 11), shape: [20, 11] };
    const [logP] = score({ vocabulary: { exclusive: namesOf(11) }, claims, logits }).logP;
    assertNear(logP, Math.log(30_045_015) - 20 * Math.log(11), 1e-12, "log P");
  });

  it("leave to the compiler a list whose cuts are in doubt, or that has more than names", () => {
    const vocabulary = resolveVocabulary([
      { exclusive: namesOf(4) },
      { exclusive: ["y", "z"] },
      { independent: ["x"] },
    ]);
    const programOf = (end, kind = "satisfies") =>
      transcriptProgram({ [kind]: `phases(${"c0, c1, ".repeat(16)}${end})` }, vocabulary);
    expect(programOf("c2?, c3")).not.to.equal(undefined);
    expect(programOf("c2?, c3", "violates")).to.equal(undefined);
    for (const end of ["c1", "c1?", "c2?, c1", "c2?, c3?", "c2[2..]", "c2{2}", "c2+", "(c2, c3)?", "!c1", "x", "y"])
      expect(programOf(end), end).to.equal(undefined);
    expect(programOf("c2) & phases(c0")).to.equal(undefined);
    expect(() => programOf("c4")).to.throw('"c4" is not in the vocabulary');
  });

  it("follow a change of vocabulary", () => {
    const claims = { satisfies: `phases(${"a, b, ".repeat(16)}a)` };
    const logits = Array.from({ length: 33 }, () => [1, 0]);
    const [first, second] = ["ab", "ba"].map((names) =>
      score({ vocabulary: { exclusive: [...names] }, claims, logits }),
    );
    assertNear(first.logP[0] - second.logP[0], 1, 1e-12, "the difference");
  });

  it("give the same bits as text, formulas and automata, through checkpoints, and in the chain op", () => {
    const batch = drawBatch(new Random(3), 5, 5);
    const options = { ...batch, gradient: true };
    const usual = score(options);
    for (const read of [parse, compile]) {
      const claims = batch.claims.map(({ satisfies }) => ({ satisfies: read(satisfies, batch.vocabulary) }));
      expect(score({ ...options, claims })).to.eql(usual);
    }
    expect(score(batch).logP).to.eql(usual.logP);
    expect(grad((logits) => sum(chain({ ...batch, logits })))(batch.logits).data).to.eql(usual.gradient.data);
    const { tapeBytes } = TUNING;
    try {
      TUNING.tapeBytes = 0;
      expect(score(options)).to.eql(usual);
    } finally {
      TUNING.tapeBytes = tapeBytes;
    }
  });

  it("give the same bits on threads, beside other claims, whatever an earlier call left in memory", () => {
    const options = { ...drawBatch(new Random(4), 5, 300), gradient: true };
    options.claims[7] = { satisfies: "F c0" };
    const bytesOf = ({ logP, gradient }) =>
      Buffer.concat([logP, gradient.data].map(({ buffer }) => Buffer.from(buffer)));
    const alone = bytesOf(score({ ...options, threads: 1 }));
    const huge = { ...options.logits, data: options.logits.data.map((x) => 1e37 * x) };
    for (let i = 0; i < 6; i++) {
      expect(score({ ...options, logits: huge, threads: 3 }).gradient.data.every(Number.isFinite)).to.equal(true);
      expect(bytesOf(score({ ...options, threads: 3 })).equals(alone)).to.equal(true);
    }
  });
});
