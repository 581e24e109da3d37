import { expect } from "chai";
import fc from "fast-check";
import { resolveVocabulary } from "../../src/automata/vocabulary.ts";
import { check } from "../../src/check.ts";
import { conjunctsOf } from "../../src/gltl/conjuncts.ts";
import { compile, lasting, not, optional, parse, phases, repeat, sequence } from "../../src/gltl/public.ts";
import { runGraphOf } from "../../src/gltl/runs.ts";
import { evaluateDirectly, patterns, traces } from "../../src/testing/index.ts";
import { refusal } from "./refusal.ts";

const classes = resolveVocabulary({ exclusive: ["a", "b", "c"] });

/** The pattern as an ordinary regular expression over one letter a step. */
function regexOf({ op, operands, name, bounds }) {
  const times = bounds && `{${bounds[0]},${bounds[1] === Infinity ? "" : bounds[1]}}`;
  if (op === "name") return `${name}+`;
  if (op === "lasting") return operands[0].name + times;
  return `(?:${operands.map(regexOf).join("")})${times ?? ""}`;
}

/** Whether some path through the graph cuts the trace into runs. */
function cuts({ runs, first, follow, last }, values) {
  const starts = [new Set(first), ...values.map(() => new Set())];
  let found = false;
  values.forEach((_, from) => {
    for (const run of starts[from]) {
      const { holds, least, most } = runs[run];
      for (let end = from + 1; end <= values.length && end - from <= most && holds(values[end - 1]); end++) {
        if (end - from < least) continue;
        for (const next of follow[run]) starts[end].add(next);
        found ||= end === values.length && last.includes(run);
      }
    }
  });
  return found;
}

describe("patterns in phases", () => {
  it("match what a regular expression matches", () => {
    const words = [];
    for (let length = 1; length <= 6; length++) {
      for (let bits = 0; bits < 2 ** length; bits++)
        words.push(Array.from({ length }, (_, i) => "ab"[(bits >> i) & 1]));
    }
    const agrees = fc.property(patterns({ names: ["a", "b"] }), (pattern) => {
      const regex = new RegExp(`^${regexOf(pattern)}$`);
      const pfsa = compile(String(pattern), classes);
      const graph = runGraphOf({ satisfies: pattern }, classes);
      for (const word of words) {
        const matches = regex.test(word.join(""));
        const trace = word.map((name) => [name]);
        expect(check({ satisfies: pfsa }, trace), `${pattern} on ${word}`).to.equal(Number(matches));
        expect(
          cuts(
            graph,
            trace.map((step) => classes.valuesOf(step)),
          ),
        ).to.equal(matches);
      }
    });
    fc.assert(agrees, { seed: 1, numRuns: 150 });
  });

  it("count a trace once, however many ways it can be cut", () => {
    const steps = traces({ independent: ["a", "b", "c"] }, { maxLength: 8 });
    const once = fc.property(patterns(), steps, (pattern, trace) => {
      expect(check({ satisfies: compile(pattern) }, trace)).to.equal(evaluateDirectly(pattern, trace));
    });
    fc.assert(once, { seed: 1, numRuns: 300 });
  });

  it("are built as they are read", () => {
    const built = phases(
      optional("a"),
      repeat(sequence("b", lasting(not("c"), [2, Infinity])), 10),
      lasting("a", ["2s", "1min"]),
    );
    expect(built).to.eql(parse("phases(a?, (b, !c[2..]){10}, a[2 s..1min])"));
    expect(String(built)).to.equal("phases(a?, (b, (!c)[2..]){10}, a[2s..1min])");
    expect(String(parse("phases(a | b{0,1}, c{ 1, }, (a{,3})*, b[..4]{2,5})"))).to.equal(
      "phases((a | b)?, c+, (a{0,3})*, b[1..4]{2,5})",
    );
    refusal("bad-value", () => not(optional("a")));
    refusal("bad-value", () => lasting(sequence("a", "b"), 3));
    refusal("bad-claim", () => compile(optional("a")));
  });

  const faults = {
    "a?": /only in phases/,
    "F a[2..3]": /only in phases/,
    "phases(!(a, b))": /only in phases/,
    "phases((a, b) | c)": /Only a comma/,
    "phases((a, b)[3])": /follows one run/,
    "phases(a+?)": /in parentheses/,
    "phases(a{3,2})": /smaller number/,
    "phases(a{})": /A repetition is written/,
    "phases(a[1.5])": /whole numbers/,
    "phases(a[1min..2s])": /lower step bound/,
  };
  for (const [text, message] of Object.entries(faults)) {
    it(`refuse ${text}`, () => expect(refusal("syntax", () => parse(text))).to.match(message));
  }

  it("take a state for each step of a length, and refuse endless unrolling", () => {
    expect(compile("phases(a[100..3000], (b, c){10})", classes).stateCount).to.equal(3022);
    refusal("limit", () => compile("phases(((a, b){1000}){1000})", classes));
    refusal("limit", () => runGraphOf({ satisfies: "phases(((a, b){1000}){1000})" }, classes));
  });
});

describe("runGraphOf", () => {
  it("numbers the runs as written, with repetitions unrolled", () => {
    const { runs, ...graph } = runGraphOf({ satisfies: "phases(a?, (b, !b[2s..]){2,}, c[0..4])" }, classes, 10);
    expect(runs.map(({ formula, least, most }) => `${formula} ${least} ${most}`)).to.eql([
      "a 1 Infinity",
      "b 1 Infinity",
      "!b 20 Infinity",
      "b 1 Infinity",
      "!b 20 Infinity",
      "c 1 4",
    ]);
    expect(graph).to.eql({ first: [0, 1], follow: [[1], [2], [3], [4], [3, 5], []], last: [4, 5], isWhole: true });
    expect([0, 1, 2].map((value) => runs[2].holds([value]))).to.eql([true, false, true]);
  });

  it("takes a long order, and nothing but a pattern of propositional runs", () => {
    const order = `phases(${Array.from({ length: 6000 }, (_, i) => "abc"[i % 3])})`;
    expect(runGraphOf({ satisfies: order }, classes).follow.flat()).to.have.length(5999);
    for (const claim of [{ violates: "phases(a)" }, { satisfies: "phases(F a)" }, { satisfies: "phases(a) | b" }]) {
      expect(runGraphOf(claim, classes)).to.be.undefined;
    }
  });
});

describe("conjunctsOf", () => {
  it("splits what must all be met", () => {
    const texts = (claim) => conjunctsOf(claim).map((part) => Object.entries(part)[0].join(" "));
    expect(texts({ satisfies: "F a & (G b & !(F c | X[2s] a))" })).to.eql([
      "satisfies F a",
      "satisfies G b",
      "violates F c",
      "violates X[2s] a",
    ]);
    expect(texts({ violates: "F a | F b & c" })).to.eql(["violates F a", "violates F b & c"]);
    for (const claim of [{ satisfies: "F a | F b" }, { completes: "F a & F b" }])
      expect(conjunctsOf(claim)[0]).to.equal(claim);
  });
});
