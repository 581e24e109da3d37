import { expect } from "chai";
import fc from "fast-check";
import { evaluateAll } from "../../src/lpp/features/behaviours.ts";
import { enumerate } from "../../src/lpp/features/grammar.ts";
import { tabulate } from "../../src/lpp/features/table.ts";
import { evaluateProgram, parseProgram, printProgram } from "../../src/lpp/index.ts";
import { readDemonstrations } from "../../src/lpp/language/demonstrations.ts";
import { anyProgram, anyStep, gridOf, smallStep, VALUES } from "./helpers.ts";

const evaluate = (steps, programs) => evaluateAll(tabulate(readDemonstrations([steps])), programs, async () => {});
const cellsOf = (grid) => grid.flatMap((cells, row) => cells.map((_, col) => [row, col]));

async function expectAgreement(steps, programs) {
  const { table, bits, codes } = await evaluate(steps, programs);
  const wrong = [];
  programs.forEach((program, index) => {
    const read = (word, lane) => !!(((bits[(codes[index] >> 1) + word] >>> lane) ^ codes[index]) & 1);
    table.blocks.forEach(({ steps, start, cols }, block) => {
      steps.forEach(({ grid, action }, lane) => {
        const local = program.form === "at_action_cell" ? cellsOf(grid) : [];
        const places = local.map(([row, col]) => [[row, col], table.blocks.length + start + row * cols + col]);
        for (const [cell, word] of [[action, block], ...places]) {
          if (read(word, lane) !== evaluateProgram(program, grid, cell)) wrong.push([printProgram(program), cell]);
        }
      });
    });
  });
  expect(wrong).to.eql([]);
}

describe("the bitset evaluator", () => {
  const programs = fc.array(anyProgram(), { minLength: 8, maxLength: 8 });

  it("agrees with the interpreter on grids of mixed sizes, over several words", () => {
    const steps = fc.array(smallStep, { minLength: 1, maxLength: 70, size: "max" });
    return fc.assert(fc.asyncProperty(steps, programs, expectAgreement), { seed: 1, numRuns: 60 });
  });

  it("agrees with it on the added forms", () => {
    const steps = fc.array(smallStep, { minLength: 1, maxLength: 36 });
    const extended = fc.array(anyProgram(undefined, true), { minLength: 8, maxLength: 8 });
    return fc.assert(fc.asyncProperty(steps, extended, expectAgreement), { seed: 5, numRuns: 60 });
  });

  it("agrees with it on grids longer than a scan", async () => {
    const [short, long] = [fc.integer({ min: 1, max: 2 }), fc.integer({ min: 48, max: 60 })];
    const steps = fc.array(fc.oneof(anyStep(short, long), anyStep(long, short)), { minLength: 1, maxLength: 3 });
    await fc.assert(fc.asyncProperty(steps, programs, expectAgreement), { seed: 2, numRuns: 20 });
    const scans = ["0,1", "0,-1", "1,0", "-1,0", "0,2"].flatMap((offset) =>
      ["b", "none"].map((goal) =>
        parseProgram(`at_action_cell(scanning((${offset}), cell_is_value(${goal}), cell_is_value(c)))`),
      ),
    );
    for (const length of [49, 50, 51, 52, 110]) {
      const line = `b${"a".repeat(length - 2)}b`;
      for (const text of [line, [...line].join("/")])
        await expectAgreement([{ grid: gridOf(text), action: [0, 0] }], scans);
    }
  });

  it("agrees with it on enumerated programs, which share their parts", () =>
    expectAgreement(fc.sample(smallStep, { seed: 3, numRuns: 4 }), enumerate(VALUES, 4000).programs));

  it("merges programs that behave alike or oppositely", async () => {
    const texts = ["a", "b", "c", "none"].map((value) => `at_action_cell(cell_is_value(${value}))`);
    const { codes } = await evaluate([{ grid: gridOf("ab"), action: [0, 0] }], texts.map(parseProgram));
    expect([codes[0] ^ codes[1], codes[2] ^ codes[3]]).to.eql([1, 0]);
    expect(codes[0] >> 1).not.to.equal(codes[2] >> 1);
  });
});
