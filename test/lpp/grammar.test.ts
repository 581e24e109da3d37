import { expect } from "chai";
import fc from "fast-check";
import { enumerate } from "../../src/lpp/features/grammar.ts";
import { evaluateProgram, printProgram } from "../../src/lpp/index.ts";
import { VALUES } from "./helpers.ts";

/** The probability of a derivation, straight from the published table of productions. */
function priorOf(program, values) {
  const number = (n) => 0.5 * 0.99 * 0.01 ** (Math.abs(n) - 1);
  const offset = ([down, right]) => (down && right ? 0.5 * number(down) * number(right) : 0.25 * number(down || right));
  const base = (b) => 0.5 * (b.goal ? offset(b.offset) * condition(b.goal) * condition(b.stop) : 1 / values);
  const condition = (c) => 0.5 * (c.form === "shifted" ? offset(c.offset) * base(c.condition) : base(c));
  return (0.5 * condition(program.condition)) / (program.form === "at_action_cell" ? 1 : values);
}

describe("the enumeration of programs", () => {
  it("gives distinct programs, with their priors, which never rise", () => {
    const property = fc.property(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 8000 }), (size, count) => {
      const { programs, costs } = enumerate([..."abcdefghijkl"].slice(0, size), count);
      expect(new Set(programs.map(printProgram)).size).to.equal(count);
      expect(programs.filter((p, i) => Math.abs(costs[i] + Math.log(priorOf(p, size + 1))) > 1e-9)).to.eql([]);
      expect(costs.findIndex((cost, i) => cost < costs[i - 1])).to.equal(-1);
    });
    fc.assert(property, { seed: 1, numRuns: 15 });
  });

  it("skips no program that brute force finds above its last prior", () => {
    const { programs, costs } = enumerate(["a"], 3000);
    const values = [null, "a"];
    const lengths = [-3, -2, -1, 0, 1, 2, 3];
    const offsets = lengths.flatMap((down) => lengths.map((right) => [down, right])).filter(([a, b]) => a || b);
    const isLikely = (program) => -Math.log(priorOf(program, 2)) < costs.at(-1) - 1e-9;
    // A part is always more probable than the whole, so unlikely parts can be dropped.
    const likely = (conditions) => conditions.filter((condition) => isLikely({ form: "at_action_cell", condition }));
    const shifts = (bases) =>
      likely([
        ...bases,
        ...offsets.flatMap((offset) => bases.map((condition) => ({ form: "shifted", offset, condition }))),
      ]);
    const cells = values.map((value) => ({ form: "cell_is_value", value }));
    const scan = (offset, goal, stop) => ({ form: "scanning", offset, goal, stop });
    let conditions = shifts(cells);
    for (let size = 0; size < conditions.length; ) {
      size = conditions.length;
      const parts = conditions.filter((part) => likely([scan([0, 1], part, cells[0])]).length);
      const scans = offsets.flatMap((o) => parts.flatMap((goal) => likely(parts.map((stop) => scan(o, goal, stop)))));
      conditions = shifts([...cells, ...scans]);
    }
    const expected = conditions.flatMap((condition) => [
      { form: "at_action_cell", condition },
      ...values.map((value) => ({ form: "at_cell_with_value", value, condition })),
    ]);
    const texts = (list) => list.filter(isLikely).map(printProgram).sort();
    expect(texts(expected).length).to.be.above(1000);
    expect(texts(programs)).to.eql(texts(expected));
  });

  it("pairs each program with one that does the same on the mirrored grid", () => {
    const { programs, images } = enumerate(VALUES, 3000);
    const grid = [[..."aaaa"], [..."abaa"], [..."aaca"]];
    const mirrors = [
      [1, grid.map((row) => row.toReversed()), [1, 1]],
      [2, grid.toReversed(), [1, 2]],
      [4, grid[0].map((_, col) => grid.map((row) => row[col])), [2, 1]],
    ];
    for (const [symmetry, mirrored, click] of mirrors) {
      const differs = (program, rank) =>
        program.value !== "a" &&
        images[symmetry][rank] >= 0 &&
        evaluateProgram(program, grid, [1, 2]) !== evaluateProgram(programs[images[symmetry][rank]], mirrored, click);
      expect(programs.filter(differs)).to.eql([]);
    }
  });
});
