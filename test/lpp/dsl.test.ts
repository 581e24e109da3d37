import { expect } from "chai";
import fc from "fast-check";
import { evaluateProgram, parseProgram, printProgram } from "../../src/lpp/index.ts";
import { anyProgram, expectRefusal, gridOf } from "./helpers.ts";

const is = (value) => `cell_is_value(${value})`;
const shifted = (offset, condition) => `shifted((${offset}), ${condition})`;
const scan = (offset, goal, stop) => `scanning((${offset}), ${goal}, ${stop})`;
const here = (condition) => `at_action_cell(${condition})`;
const first = (value, condition) => `at_cell_with_value(${value}, ${condition})`;
const [DOWN, RIGHT, LEFT] = ["1,0", "0,1", "0,-1"];

// Every click is on [0, 0].
const CASES = [
  ["reads the clicked cell", here(is("a")), "ab", true],
  ["finds none in no cell", here(is("none")), "ab", false],
  ["takes rows first in an offset", here(shifted(DOWN, is("c"))), "ab/cd", true],
  ["reads none off the grid", here(shifted(LEFT, is("none"))), "ab", true],
  ["does not wrap into the next row", here(shifted("0,2", is("c"))), "ab/cd", false],
  ["lets a focus leave and come back", here(shifted("-2,0", shifted("2,1", is("b")))), "ab", true],
  ["does not test a scan's start", here(scan(RIGHT, is("a"), is("c"))), "abb", false],
  ["does not stop at a scan's start", here(scan(RIGHT, is("c"), is("a"))), "abc", true],
  ["stops a scan", here(scan(RIGHT, is("c"), is("b"))), "abc", false],
  ["lets the goal win over the stop", here(scan(RIGHT, is("b"), is("b"))), "ab", true],
  ["tests the first place off the grid", here(scan(RIGHT, is("none"), is("c"))), "abb", true],
  ["tests no second place off the grid", here(scan(RIGHT, shifted("0,-2", is("b")), is("c"))), "ab", false],
  ["scans onto the grid from beside it", here(shifted(LEFT, scan(RIGHT, is("b"), is("c")))), "ab", true],
  ["does not scan onto it from farther", here(shifted("0,-2", scan(RIGHT, is("b"), is("c")))), "ab", false],
  ["jumps over cells", here(scan("0,2", is("c"), is("b"))), "ababc", true],
  ["counts the 50th step", here(scan(RIGHT, is("b"), is("c"))), `${"a".repeat(50)}b`, true],
  ["does not count the 51st", here(scan(RIGHT, is("b"), is("c"))), `${"a".repeat(51)}b`, false],
  [
    "gives a nested scan its own 50",
    here(scan(RIGHT, scan(RIGHT, is("b"), is("c")), is("c"))),
    `${"a".repeat(100)}b`,
    true,
  ],
  ["anchors in row-major order", first("b", shifted(DOWN, is("c"))), "ab/bc", true],
  ["looks at the first match only", first("b", shifted(RIGHT, is("c"))), "ab/bc", false],
  ["reads none at nowhere", first("z", shifted(RIGHT, is("none"))), "ab", true],
  ["reads nothing else at nowhere", first("z", is("z")), "ab", false],
  ["never scans from nowhere", first("z", scan(RIGHT, is("none"), is("a"))), "ab", false],
  ["never finds none as an anchor", first("none", shifted("1,1", is("a"))), "aa/aa", false],
];

describe("the policy language", () => {
  for (const [title, program, grid, result] of CASES) {
    it(title, () => expect(evaluateProgram(program, gridOf(grid), [0, 0])).to.equal(result));
  }

  it("tells a value called none from none", () => {
    expect(evaluateProgram(here(is('"none"')), [["none"]], [0, 0])).to.equal(true);
    expect(evaluateProgram(here(is("none")), [["none"]], [0, 0])).to.equal(false);
  });

  it("parses what it prints, whatever the values are called", () => {
    const value = fc.oneof(fc.constantFrom(null, "none", "not", "a, b)", "1"), fc.string({ unit: "binary" }));
    const property = fc.property(anyProgram(value), (program) => {
      expect(parseProgram(printProgram(program))).to.eql(program);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("evaluates deeply nested scans without exponential work", () => {
    let condition = is("b");
    for (let depth = 0; depth < 30; depth++) condition = scan(depth % 2 ? RIGHT : DOWN, condition, is("c"));
    expect(evaluateProgram(here(condition), gridOf(Array(30).fill("a".repeat(30)).join("/")), [0, 0])).to.equal(false);
  });

  for (const [text, code, message] of [
    ["", "syntax", /Expected at_action_cell or at_cell_with_value at character 1/],
    [here("cell_is_valeu(a)"), "syntax", /character 16.*cell_is_value/],
    [here(is("a")).slice(0, -1), "syntax", /Expected "\)".*the end/],
    [`${here(is("a"))}; exit()`, "syntax", /Expected the end/],
    [here(shifted("0.5,1", is("a"))), "syntax", /whole number/],
    [here("shifted((0,1), ".repeat(10000)), "limit", /nest 100/],
    [7, "syntax", /is text/],
  ]) {
    it(`refuses ${String(text).slice(0, 50) || "no text"}`, () =>
      expectRefusal(() => parseProgram(text), code, message));
  }
});
