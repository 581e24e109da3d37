import { expect } from "chai";
import fc from "fast-check";
import { evaluateAll } from "../../src/lpp/features/behaviours.ts";
import { FeatureSet } from "../../src/lpp/features/features.ts";
import { programsFor } from "../../src/lpp/features/space.ts";
import { stepsWhere, tabulate } from "../../src/lpp/features/table.ts";
import { evaluateProgram, printProgram } from "../../src/lpp/index.ts";
import { readDemonstrations } from "../../src/lpp/language/demonstrations.ts";
import { GROUPS, SYMMETRIES, turnProgram } from "../../src/lpp/language/symmetry.ts";
import { Sample } from "../../src/lpp/search/clauses.ts";
import { DECISIVE, Posterior } from "../../src/lpp/search/posterior.ts";
import { gridOf, smallStep, VALUES } from "./helpers.ts";

const ALL = ["relations", "routes", "patterns"];

async function setOf(examples, group, programs) {
  const { enumeration } = programsFor(examples, VALUES, programs, ALL);
  const evaluation = await evaluateAll(tabulate(examples), enumeration.programs, async () => {});
  return new FeatureSet(enumeration, evaluation, group);
}

/** −log likelihood of a step's click, straight from the written rules. */
function surprise(tiers, programs, { grid, action }) {
  const cells = grid.flatMap((values, row) => values.map((_, col) => [row, col]));
  const passes = (cell) => (terms) =>
    terms.every((term) => evaluateProgram(programs[term >> 1], grid, cell) !== !!(term & 1));
  const accepted =
    tiers.map((rules) => cells.filter((cell) => rules.some(passes(cell)))).find(({ length }) => length) ?? [];
  const choices = accepted.length || cells.length;
  return (accepted.some((cell) => `${cell}` === `${action}`) ? 0 : 25) + (choices > 1 ? 10 + Math.log(choices) : 0);
}

describe("the posterior", () => {
  it("scores a policy on the cells that its written rules accept, in order or not, under every group", () => {
    const clauses = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 4 });
    const steps = fc.array(smallStep, { minLength: 1, maxLength: 40, size: "max" });
    const check = async (steps, group, picks, ordered) => {
      const examples = readDemonstrations([steps]);
      const set = await setOf(examples, group, 500);
      fc.pre(set.costs.length > 0);
      const isChosen = ({ step }) => step % 4 !== 1;
      const scoreOn = (passes, bound) => {
        const sample = new Sample(set, stepsWhere(set.table, passes));
        const policy = picks.map((literals) => sample.clause(literals.map((n) => n % (2 * set.costs.length))));
        return new Posterior(sample, DECISIVE, ordered).score([...new Set(policy)], bound);
      };
      const { tiers, cost } = scoreOn(isChosen);
      const prior = scoreOn(() => false).cost + 2 * Math.max(0, tiers.length - 1);
      const rules = tiers.map((tier) => tier.flatMap((clause) => set.expand(clause)));
      const expected = examples.filter(isChosen).map((step) => surprise(rules, set.enumeration.programs, step));
      expect(cost).to.be.closeTo(
        expected.reduce((a, b) => a + b, prior),
        1e-6,
      );
      expect(scoreOn(isChosen, 0).cost).to.be.at.most(cost + 1e-6);
    };
    return fc.assert(fc.asyncProperty(steps, fc.constantFrom(...GROUPS), clauses, fc.boolean(), check), {
      seed: 4,
      numRuns: 60,
    });
  });

  const walk = readDemonstrations([
    ["baa/aac", "aba/aac", "aab/aac"].map((text) => ({ grid: gridOf(text), action: [1, 1] })),
  ]);

  it("pairs each added program with its true image", () => {
    const { programs, images } = programsFor(walk, VALUES, 20_000, ALL).enumeration;
    const added = [...programs.keys()].filter((rank) =>
      /lies|in_line|next_step|in_directions/.test(printProgram(programs[rank])),
    );
    expect(added.filter((rank) => printProgram(programs[rank]).includes("next_step"))).not.to.be.empty;
    for (const symmetry of SYMMETRIES) {
      const whole = added.filter((rank) => images[symmetry][rank] >= 0);
      expect(whole.map((rank) => printProgram(programs[images[symmetry][rank]]))).to.eql(
        whole.map((rank) => printProgram(turnProgram(programs[rank], symmetry, {}))),
      );
    }
  });

  it("offers no test that is always true or always false", async () => {
    const set = await setOf(walk, GROUPS[0], 3000);
    const cells = [0, 1].flatMap((row) => [0, 1, 2].map((col) => [row, col]));
    const answers = (program) =>
      new Set(walk.flatMap(({ grid }) => cells.map((cell) => evaluateProgram(program, grid, cell))));
    expect(set.ranks.length).to.be.above(20);
    expect(set.ranks.filter((rank) => answers(set.enumeration.programs[rank]).size < 2)).to.eql([]);
  });
});
