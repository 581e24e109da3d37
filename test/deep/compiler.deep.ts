import { spawnSync } from "node:child_process";
import { expect } from "chai";
import fc from "fast-check";
import { suitsSpot, toSpot } from "../../bench/compiler/spot.ts";
import { check } from "../../src/check.ts";
import { equivalent } from "../../src/gltl/equivalent.ts";
import { compile, definePfsa } from "../../src/gltl/public.ts";
import { evaluateDirectly, formulas, laws } from "../../src/testing/index.ts";
import { FUZZERS } from "../gltl/fuzzers.ts";

const CASES = Number(process.env.CASES ?? 100_000);
const seed = Number(process.env.SEED ?? 1);
const vocabulary = { independent: ["a", "b", "c"] };

/** Spot accepts on edges, and leaves out those that fail. So each of its states is two of ours, and one more fails. */
function fromHoa(hoa) {
  const names = [...hoa.match(/^AP:.*/m)[0].matchAll(/"(\w+)"/g)].map(([, name]) => name);
  const rows = hoa.split(/^State:.*/m).slice(1);
  const failed = 2 * rows.length;
  const edges = rows.flatMap((row, state) => {
    const moves = [...row.matchAll(/\[(.*)\] (\d+)( \{0\})?/g)].map(([, label, to, accepts]) => ({
      guard: label.replace(/\d+|t|f/g, (atom) => ({ t: "true", f: "false" })[atom] ?? names[atom]),
      to: 2 * to + Number(!!accepts),
    }));
    moves.push({ guard: `!(${["false", ...moves.map(({ guard }) => guard)].join(" | ")})`, to: failed });
    return [0, 1].flatMap((accepts) => moves.map((move) => ({ ...move, from: 2 * state + accepts })));
  });
  return definePfsa({
    vocabulary,
    states: failed + 1,
    start: 2 * hoa.match(/^Start: (\d+)/m)[1],
    accepting: rows.map((_, state) => 2 * state + 1),
    edges: [...edges, { from: failed, to: failed }],
  });
}

/** The shortest trace that exactly one of two deterministic automata accepts. */
function shortestDifference(...pair) {
  const traces = new Map([["start", []]]);
  for (const [key, trace] of traces) {
    const states = key === "start" ? pair.map(({ start }) => start) : JSON.parse(key);
    for (const symbol of pair[0].vocabulary.symbols()) {
      const next = [];
      for (const [i, pfsa] of pair.entries()) pfsa.step(states[i], pfsa.valuesOf(symbol), (to) => next.push(to));
      if (pair[0].accepting[next[0]] !== pair[1].accepting[next[1]]) return [...trace, symbol];
      if (!traces.has(JSON.stringify(next))) traces.set(JSON.stringify(next), [...trace, symbol]);
    }
  }
  expect.fail("The automata accept the same traces.");
}

describe(`the compiler, on ${CASES} cases with seed ${seed}`, () => {
  const properties = Object.entries(laws({ maxSize: 12 }));
  properties.forEach(([name, law], i) => {
    it(name, () => fc.assert(law, { seed: seed + i, numRuns: Math.ceil(CASES / properties.length) }));
  });
  for (const [name, fuzzer] of Object.entries(FUZZERS)) it(name, () => fc.assert(fuzzer, { seed, numRuns: CASES / 2 }));

  it("gives the automata that Spot's ltlf2dfa gives", function () {
    const sample = fc.sample(formulas({ maxClocks: 0, maxSize: 12 }).filter(suitsSpot), { seed, numRuns: CASES / 10 });
    const input = sample.map((formula) => toSpot(formula)).join("\n");
    const spot = spawnSync("ltlf2dfa", ["--hoaf=t", "-F", "-"], { input, encoding: "utf8", maxBuffer: 2 ** 29 });
    if (spot.error?.code === "ENOENT") this.skip();
    const automata = spot.stdout.split("--END--").slice(0, -1);
    expect(automata, spot.stderr).to.have.length(sample.length);
    let differences = 0;
    sample.forEach((formula, i) => {
      const [ours, theirs] = [compile(formula, vocabulary), fromHoa(automata[i])];
      if (equivalent(ours, theirs)) return;
      // Spot 2.16 is wrong on a few formulas, so direct evaluation settles each difference.
      const trace = shortestDifference(ours, theirs);
      expect(check({ satisfies: ours }, trace), String(formula)).to.equal(evaluateDirectly(formula, trace));
      console.log(`      Spot misjudges ${formula} on ${JSON.stringify(trace)}`);
      differences++;
    });
    expect(differences).to.be.below(sample.length / 100);
  });
});
