import { expect } from "chai";
import fc from "fast-check";
import { evaluateProgram, parseProgram, printProgram } from "../../src/lpp/index.ts";
import { anyProgram, expectRefusal, gridOf, smallStep } from "./helpers.ts";

const is = (value) => `cell_is_value(${value})`;

/** The grid with an x wherever the condition holds at the click. */
function where(condition, text) {
  const grid = gridOf(text);
  const mark = (row, col) => (evaluateProgram(`at_action_cell(${condition})`, grid, [row, col]) ? "x" : ".");
  return grid.map((cells, row) => cells.map((_, col) => mark(row, col)).join("")).join("/");
}

describe("the forms added to the language", () => {
  const right = (n, value) => `shifted((0,${n}), ${is(value)})`;
  for (const [condition, grid, expected] of [
    ["lies(b, (0,1))", "aaaa/aaba", "xx../xx.."],
    ["lies(b, (-1,0))", "aa/ba/aa/ab", "../../xx/xx"],
    ["lies(b, (1,1))", "aaa/aba/aaa", "xx./x../..."],
    ["lies(z, (0,1))", "ab", ".."],
    ["in_line(b, (1,0))", "aab/baa", "x.x/x.x"],
    ["in_line(b, (1,-1))", "aaa/aba/aaa", "..x/.x./x.."],
    [`next_step(p, ${is("g")}, ${is("w")})`, "paa/aaa/aag", ".x./x../..."],
    [`next_step(p, ${is("g")}, ${is("w")})`, "apwg/aawa/aaaa", "..../.x../...."],
    [`next_step(p, ${is("g")}, ${is("w")})`, "apwg", "...."],
    [`next_step(p, ${is("g")}, not(${is("a")}))`, "gaapag", "....x."],
    [`next_step(p, ${is("p")}, ${is("w")})`, "apa", "..."],
    [`all(${is("a")}, ${right(1, "b")})`, "abbb", "x..."],
    [`any(${is("c")}, not(${right(1, "a")}))`, "caab", "x.xx"],
    [`in_directions(1, 4, ${right(1, "b")})`, "aaa/aba/aaa", ".x./x.x/.x."],
    [`in_directions(2, 8, ${right(1, "b")})`, "baa/aaa/aab", ".../.x./..."],
    [`in_directions(1, 8, all(${right(1, "b")}, ${right(2, "b")}))`, "aaaa/abaa/aaba/aaaa", "x.../..../..../...x"],
    [
      `in_directions(1, 8, shifted((1,2), ${is("b")}))`,
      "aaaaa/aaaaa/aabaa/aaaaa/aaaaa",
      ".x.x./x...x/...../x...x/.x.x.",
    ],
  ]) {
    it(`find ${condition} on ${grid}`, () => expect(where(condition, grid)).to.equal(expected));
  }

  it("step along the shortest paths that relaxing distances finds", () => {
    const property = fc.property(smallStep, ({ grid, action: [row, col] }) => {
      const cells = grid.map((values, r) => values.map((value, c) => (r === row && c === col ? "p" : value)));
      const around = (r, c) => [
        [r, c + 1],
        [r, c - 1],
        [r + 1, c],
        [r - 1, c],
      ];
      let far = cells.map((values) => values.map(() => Infinity));
      const nearest = (r, c) => Math.min(...around(r, c).map(([y, x]) => far[y]?.[x] ?? Infinity));
      for (let round = 0; round < 25; round++) {
        far = cells.map((values, r) =>
          values.map((value, c) => (value === "b" ? 0 : value === "c" ? Infinity : 1 + nearest(r, c))),
        );
      }
      const isStep = (r, c) =>
        Math.abs(r - row) + Math.abs(c - col) === 1 && far[r][c] < far[row][col] && far[row][col] < Infinity;
      const expected = cells.map((values, r) => values.map((_, c) => (isStep(r, c) ? "x" : ".")).join("")).join("/");
      expect(where(`next_step(p, ${is("b")}, ${is("c")})`, cells.map((values) => values.join("")).join("/"))).to.equal(
        expected,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("are read back as they were printed", () => {
    const property = fc.property(anyProgram(undefined, true), (program) => {
      expect(parseProgram(printProgram(program))).to.eql(program);
    });
    fc.assert(property, { seed: 2 });
  });

  for (const [condition, code, message] of [
    [`in_directions(1, 5, ${is("a")})`, "syntax", /4 or 8/],
    [`in_directions(0, 4, ${is("a")})`, "syntax", /a count from 1 to 8/],
    ["all()", "syntax", /Expected a condition/],
    [`${"in_directions(1, 8, ".repeat(3)}${is("a")})))`, "limit", /nest 2 deep/],
  ]) {
    it(`refuse ${condition}`, () => expectRefusal(() => parseProgram(`at_action_cell(${condition})`), code, message));
  }
});
