/** The cases in this folder, for any back end. Their values were computed apart from the product, to 50 digits. */
import { readFileSync } from "node:fs";
import { assert } from "chai";

const CLAIMS = ["satisfies", "violates", "completes"];
export const TOLERANCES = {
  f64: { logP: 1e-9, perStep: 0, gradient: 1e-8, extreme: 1e-8 },
  f32: { logP: 1e-4, perStep: 1e-7, gradient: 1e-4, extreme: 2e-3 },
};

export function readCases(name) {
  const lines = readFileSync(new URL(`${name}.jsonl`, import.meta.url), "utf8").trim();
  return lines.split("\n").map((line) => JSON.parse(line));
}

export function assertNear(got, want, tolerance, what) {
  if (got !== want && !(Math.abs(got - want) <= tolerance && Number.isFinite(want))) {
    assert.fail(`${what} is ${got}, not ${want}`);
  }
}

export function assertLogP(got, want, precision, steps, what) {
  const { logP, perStep } = TOLERANCES[precision];
  assertNear(got, want, logP * Math.max(1, Math.abs(want)) + perStep * steps, `log P of ${what}`);
}

/** Each row is { formula, claim, logits, logP, gradientAt }, where a logP of null stands for −∞. */
async function checkBatch(score, vocabulary, rows, precision, tolerance) {
  const lengths = rows.map(({ logits }) => logits.length);
  const [steps, width] = [Math.max(...lengths), rows[0].logits[0].length];
  const { logP, gradient } = await score({
    vocabulary,
    claims: rows.map(({ claim, formula }) => ({ [claim]: formula })),
    logits: rows.map(({ logits }) => Array.from({ length: steps }, (_, t) => logits[t] ?? Array(width).fill(NaN))),
    lengths,
    gradient: true,
    precision,
  });
  for (const [b, row] of rows.entries()) {
    const what = `${row.claim}: ${row.formula}`;
    assertLogP(logP[b], row.logP ?? -Infinity, precision, lengths[b], what);
    for (const [t, c, slope] of row.gradientAt) {
      assertNear(gradient.get(b, t, c), slope, tolerance, `gradient[${t}, ${c}] of ${what}`);
    }
    const padding = gradient.data.subarray((b * steps + lengths[b]) * width, (b + 1) * steps * width);
    assert(
      padding.every((slope) => slope === 0),
      `the padding of ${what} has a gradient`,
    );
  }
}

/** The known traces of a file, as one-hot probabilities over independent names. */
function traceCases() {
  const ltlf = readCases("ltlf").map(({ formula, names, satisfying, violating }) => ({
    formula,
    names,
    traces: [...satisfying.map((trace) => [trace, 1]), ...violating.map((trace) => [trace, 0])],
  }));
  return ltlf.filter(({ names, traces }) => names.length > 0 && traces.length > 0);
}

/** `score` may be asynchronous. A slow back end can take `every` nth of the cases that run one at a time. */
export function describeConformance(name, score, precisions = ["f64", "f32"], every = 1) {
  const sample = (cases) => cases.filter((_, i) => i % every === 0);
  const rows = readCases("gltl").flatMap((c) =>
    CLAIMS.map((claim) => ({
      ...c,
      claim,
      logP: c[claim].logP,
      gradientAt: c[claim].gradient.flatMap((row, t) => row.map((slope, column) => [t, column, slope])),
    })),
  );
  for (const precision of precisions) {
    describe(`conformance of ${name} in ${precision}`, () => {
      const tolerance = TOLERANCES[precision];

      it("scores each case alone", async () => {
        for (const row of sample(rows)) await checkBatch(score, row.vocabulary, [row], precision, tolerance.gradient);
      });

      it("scores padded batches that mix formulas, claims and lengths", async () => {
        for (const key of new Set(rows.map(({ vocabulary }) => JSON.stringify(vocabulary)))) {
          const batch = rows.filter(({ vocabulary }) => JSON.stringify(vocabulary) === key);
          await checkBatch(score, JSON.parse(key), batch, precision, tolerance.gradient);
        }
      });

      it("agrees with LTLf on known traces", async () => {
        for (const { formula, names, traces } of sample(traceCases())) {
          const lengths = traces.map(([trace]) => trace.length);
          const probs = traces.map(([trace]) =>
            Array.from({ length: Math.max(...lengths) }, (_, t) => names.map((n) => Number(!!trace[t]?.includes(n)))),
          );
          const claims = { satisfies: formula };
          const { logP } = await score({ vocabulary: { independent: names }, claims, probs, lengths, precision });
          for (const [b, [, p]] of traces.entries()) assertLogP(logP[b], Math.log(p), precision, lengths[b], formula);
        }
      });

      for (const c of readCases("extremes")) {
        it(c.what, async () => {
          const logits = c.runs.flatMap(([count, row]) => Array(count).fill(row));
          await checkBatch(score, c.vocabulary, [{ ...c, logits }], precision, tolerance.extreme);
        });
      }
    });
  }
}
