import { expect } from "chai";
import { games, imitate, loadPolicy } from "../../src/lpp/index.ts";
import { Random } from "../../src/random.ts";
import { demonstrationsOf, expectRefusal, gridOf, winRate } from "./helpers.ts";

const { nim } = games;
const QUICK = { seed: 1, programs: 2000 };

describe("imitate", () => {
  for (const [name, game] of Object.entries(games)) {
    it(`learns ${name} from 11 demonstrations`, async () => {
      expect(winRate(game, await imitate(demonstrationsOf(game, 11), { seed: 1 }))).to.be.at.least(0.9);
    });
  }

  it("gives a short policy, in a mixture of distinct ones, that survives saving", async () => {
    const policy = await imitate(demonstrationsOf(nim, 11), { ...QUICK, particles: 4 });
    const weights = policy.particles.map(({ weight }) => weight);
    expect(String(policy).match(/at_action_cell|at_cell_with_value/g).length).to.be.at.most(3);
    expect(new Set(policy.particles.map(({ clauses }) => JSON.stringify(clauses))).size).to.be.within(2, 4);
    expect(weights).to.eql(weights.toSorted((a, b) => b - a));
    expect(weights.reduce((a, b) => a + b)).to.be.closeTo(1, 1e-12);
    const loaded = loadPolicy(policy.save());
    expect(String(loaded)).to.equal(String(policy));
    expect(loaded.distribution(nim.level(50)).data).to.eql(policy.distribution(nim.level(50)).data);
  });

  it("repeats itself for a seed, and leaves its input alone", async () => {
    const demonstrations = demonstrationsOf(nim, 3);
    expect((await imitate(demonstrations, QUICK)).save()).to.equal((await imitate(demonstrations, QUICK)).save());
    expect(demonstrations).to.eql(demonstrationsOf(nim, 3));
  });

  it("takes values of any name, and is unmoved by one that it never saw", async () => {
    const rename = (grid) => grid.map((row) => row.map((value) => (value === "token" ? "none" : '__proto__ "(')));
    const demonstrations = demonstrationsOf(nim, 11).map((steps) => steps.map((s) => ({ ...s, grid: rename(s.grid) })));
    const policy = loadPolicy((await imitate(demonstrations, QUICK)).save());
    expect(winRate(nim, { act: (grid) => policy.act(rename(grid)) })).to.equal(1);
    expect(policy.act([...rename(gridOf("../.o/.o/oo", { o: "token" })), ["novel", "novel"]])).to.eql([2, 1]);
  });

  it("carries a rule over to a direction that it was not shown", async () => {
    const pushes = [
      ["....../.xo.../......", [1, 3]],
      ["...../..ox./...../.....", [1, 1]],
      [".../.x./.o./.../...", [3, 1]],
    ];
    const demonstrations = pushes.map(([text, action]) => [{ grid: gridOf(text), action }]);
    const upward = gridOf("..../..../.o../.x../....");
    expect((await imitate(demonstrations, QUICK)).act(upward)).to.eql([1, 1]);
  });

  it("finds arrow keys from their effects, and the last one by elimination", async () => {
    const arrowsBeside = async (keys) => {
      const walk = (texts) => texts.map((text) => ({ grid: gridOf(`${text}/${keys}`), action: [1, 1] }));
      return (await imitate([walk(["A....", ".A...", "..A..", "...A."]), walk([".A...", "..A.."])], QUICK)).arrows;
    };
    expect(await arrowsBeside("pq...")).to.eql({ right: "q", left: "p" });
    expect(await arrowsBeside("pq..r")).to.eql({ right: "q" });
  });

  it("takes a key that was pressed only to win for the last arrow", async () => {
    const steps = ["A....", ".A...", "..A..", "...A."].map((text, i) => ({
      grid: gridOf(`${text}/pq...`),
      action: [1, i < 3 ? 1 : 0],
    }));
    expect((await imitate([steps], QUICK)).arrows).to.eql({ right: "q", left: "p" });
  });

  it("does not tell levels apart by where their arrow keys lie", async () => {
    const policy = await imitate(demonstrationsOf(games.chase, 3, 253), { seed: 1 });
    const onKeys = JSON.parse(policy.save()).particles[0].clauses.filter((tests) => /_arrow/.test(`${tests}`));
    expect(onKeys).not.to.be.empty;
    expect(onKeys.filter((tests) => tests.filter((test) => test.includes("at_action_cell")).length > 1)).to.eql([]);
  });

  it("says what a cell is, not what it is not, when the demonstrations allow both", async () => {
    const demonstrations = [
      ["k.x.w/..xww", [0, 3]],
      ["x.xwk/.....", [0, 1]],
      ["k..../xwx.w", [1, 3]],
      ["xww../w.x.k", [1, 3]],
    ].map(([text, action]) => [{ grid: gridOf(text), action }]);
    const policy = await imitate(demonstrations, { ...QUICK, symmetry: false });
    const { data } = policy.distribution(gridOf("xk.../..x.."));
    expect(policy.act(gridOf("xk.../..x.."))).to.eql([1, 3]);
    expect(String(policy)).not.to.include("not ");
    expect(data[8]).to.be.above(2 * data[1]);
  });

  it("does not take a demonstrator for a free chooser when a few more tests decide every step", async () => {
    const policy = await imitate(demonstrationsOf(games.chase, 11, 44), { seed: 1, symmetry: false, extensions: [] });
    expect(policy.undecided).to.eql([]);
    expect(winRate(games.chase, policy)).to.be.at.least(0.7);
  });

  it("sees no arrow keys in a corridor whose last empty cell is clicked", async () => {
    const walk = (texts, cols) => texts.map((text, i) => ({ grid: gridOf(`${text}/####`), action: [0, cols[i]] }));
    const demonstrations = [walk(["A..*", "tA.*", "ttA*"], [1, 2, 3]), walk(["*.A#", "*At#"], [1, 0])];
    expect((await imitate(demonstrations, QUICK)).arrows).to.eql({});
  });

  it("invents no rule for a demonstrator who picks any of several good clicks", async () => {
    const random = new Random(1);
    const steps = Array.from({ length: 40 }, () => {
      const cells = random.shuffle([..."xxxooo".padEnd(36, ".")]);
      const cell = random.pick([...cells.keys()].filter((i) => cells[i] === "x"));
      return { grid: gridOf(cells.join("").match(/.{6}/g).join("/")), action: [Math.floor(cell / 6), cell % 6] };
    });
    const policy = await imitate([steps], QUICK);
    expect(String(policy)).to.match(/^Click a cell if\n +it is x .*\nAccepts other cells too in 40 /);
  });

  for (const name of ["nim", "stop-the-fall"]) {
    it(`learns ${name} with 5% of the clicks wrong, and names them`, async () => {
      const [demonstrations, random] = [demonstrationsOf(games[name], 11), new Random(1)];
      const places = demonstrations.flatMap((steps, demonstration) =>
        steps.map((_, step) => ({ demonstration, step })),
      );
      const slips = random.shuffle(places).slice(0, Math.ceil(0.05 * places.length));
      for (const { demonstration, step } of slips) {
        const { grid, action } = demonstrations[demonstration][step];
        action[0] = (action[0] + random.between(1, grid.length - 1)) % grid.length;
      }
      const policy = await imitate(demonstrations, { seed: 1 });
      expect(winRate(games[name], policy)).to.be.at.least(0.8);
      // A slip that a short rule happens to explain cannot be told from a rare move.
      expect(slips).to.include.deep.members(policy.setAside);
      expect(policy.setAside.length).to.be.at.least(slips.length - 1);
      const [{ demonstration, step }] = policy.setAside;
      expect(String(policy)).to.include(`demonstration ${demonstration}, step ${step}`);
    });
  }

  it("says so when the clicks follow no rule, or the budget is too small", async () => {
    const random = new Random(1);
    const grid = gridOf(Array(9).fill("a".repeat(9)).join("/"));
    const steps = Array.from({ length: 30 }, () => ({ grid, action: [random.below(9), random.below(9)] }));
    await expectRefusal(() => imitate([steps], QUICK), "no-policy", /within 2000 programs.*demonstration 0, step/);
    await expectRefusal(() => imitate(demonstrationsOf(nim, 11), { programs: 3 }), "no-policy", /Raise programs/);
  });

  it("reports progress to the end of each stage, and stops when aborted", async () => {
    const [shares, controller] = [{}, new AbortController()];
    const onProgress = ({ stage, done, total }) => Object.assign(shares, { [stage]: done / total });
    await imitate(demonstrationsOf(nim, 2), { ...QUICK, onProgress });
    expect(shares).to.eql({ features: 1, search: 1 });
    const options = { signal: controller.signal, onProgress: () => controller.abort("enough") };
    expect(await imitate(demonstrationsOf(nim, 2), options).catch((reason) => reason)).to.equal("enough");
  });

  const good = { grid: gridOf("ab/aa"), action: [0, 1] };
  const third = (fields) => [[good], [good, good, { ...good, ...fields }]];
  for (const [title, demonstrations, code, message, options] of [
    ["no demonstrations", [], "empty", /no demonstrations/],
    ["a demonstration without steps", [[good], []], "empty", /demonstration 1 has no steps/],
    ["bare steps", [good], "bad-shape", /demonstration 0.*Wrap/],
    ["a missing step", [[good, null]], "bad-shape", /demonstration 0, step 1: A step is/],
    ["a ragged grid", third({ grid: gridOf("ab/a") }), "bad-shape", /demonstration 1, step 2: .*ragged/],
    ["a grid without rows", third({ grid: [] }), "empty", /demonstration 1, step 2: .*empty/],
    ["a grid without columns", third({ grid: [[]] }), "empty", /demonstration 1, step 2: .*empty/],
    ["rows as strings", third({ grid: ["ab", "aa"] }), "bad-shape", /demonstration 1, step 2: Row 0/],
    ["a number in a cell", third({ grid: [["a", 1]] }), "bad-value", /demonstration 1, step 2: Cell \[0, 1\]/],
    ["a click off the grid", third({ action: [2, 0] }), "bad-value", /demonstration 1, step 2: .*off the 2 × 2/],
    ["a negative click", third({ action: [0, -1] }), "bad-value", /demonstration 1, step 2: .*off the/],
    ["a fractional click", third({ action: [0.5, 0] }), "bad-value", /demonstration 1, step 2: .*whole numbers/],
    ["a value left out of values", [[good]], "unknown-name", /demonstration 0, step 0: "b"/, { values: ["a"] }],
    ["a misspelt option", [[good]], "bad-option", /no option "program".*programs/, { program: 5 }],
    ["too many programs", [[good]], "bad-option", /programs must be/, { programs: 1e9 }],
    ["an unknown extension", [[good]], "bad-option", /"route".*"routes"/, { extensions: ["route"] }],
    ["extensions that are no list", [[good]], "bad-option", /extensions must be/, { extensions: "order" }],
    ["an accuracy in percent", [[good]], "bad-option", /leastAccuracy must be/, { leastAccuracy: 90 }],
    ["a symmetry that is not true or false", [[good]], "bad-option", /symmetry/, { symmetry: "no" }],
  ]) {
    it(`refuses ${title}`, () => expectRefusal(() => imitate(demonstrations, options), code, message));
  }
});
