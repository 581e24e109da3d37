import { readFileSync } from "node:fs";
import { expect } from "chai";
import fc from "fast-check";
import { games, loadPolicy, play, printProgram } from "../../src/lpp/index.ts";
import { anyProgram, expectRefusal, gridOf, winRate } from "./helpers.ts";

const is = (value) => `at_action_cell(cell_is_value(${value}))`;
const FILE = {
  format: "tempograd-policy",
  version: 1,
  values: ["a", "b", "c"],
  arrows: {},
  particles: [
    { weight: 0.6, clauses: [[is("a")], [`not ${is("b")}`, `not ${is("c")}`, `not ${is("z")}`]] },
    { weight: 0.4, clauses: [[is("b")]] },
  ],
  setAside: [],
  undecided: [],
};
const changed = (fields) => JSON.stringify({ ...FILE, ...fields });
const only = (clauses) => changed({ particles: [{ weight: 1, clauses }] });
const ranked = (clauses, ranks, fields = {}) =>
  changed({ version: 2, particles: [{ weight: 1, clauses, ranks }], ...fields });

describe("a policy", () => {
  const policy = loadPolicy(changed({}));
  const expectDistribution = (text, expected) => {
    const { data } = policy.distribution(gridOf(text));
    expect([...data].map((p) => +p.toFixed(12))).to.eql(expected);
  };

  it("shares each particle's weight among the cells that it accepts", () => {
    expectDistribution("aa/bc", [0.3, 0.3, 0.4, 0]);
    expect(policy.act(gridOf("aa/bc"))).to.eql([1, 0]);
    expect(policy.distribution(gridOf("aab/ccc")).shape).to.eql([2, 3]);
  });

  it("takes the first of equal cells", () => expect(policy.act(gridOf("cca/acc"))).to.eql([0, 2]));

  it("spreads the weight of a particle that accepts nothing, and tells when none accepts", () => {
    expectDistribution("cc/cb", [0.15, 0.15, 0.15, 0.55]);
    expectDistribution("cc", [0.5, 0.5]);
    expect(["cb", "cc"].map((text) => policy.accepts(gridOf(text)))).to.eql([true, false]);
  });

  it("prints each test in words beside its program", () => {
    const scan = "at_cell_with_value(b, scanning((1,-1), cell_is_value(none), cell_is_value(c)))";
    expect(String(loadPolicy(only([[is("a"), `not ${scan}`]]))).replace(/\s+/g, " ")).to.equal(
      `Click a cell if it is a ${is("a")} and stepping 1 down and 1 left from the first b does not meet the edge before c not ${scan}`,
    );
  });

  it("lets the first rank that accepts any cell decide", () => {
    const ordered = loadPolicy(ranked([[is("a")], [is("b")], [is("c")]], [0, 0, 1]));
    const shares = (text) => [...ordered.distribution(gridOf(text)).data];
    expect(["cab", "cbc", "czc"].map(shares)).to.eql([
      [0, 0.5, 0.5],
      [0, 1, 0],
      [0.5, 0, 0.5],
    ]);
    expect(String(ordered).match(/^\S.*/gm)).to.eql([
      "Click a cell if",
      "or a cell if",
      "If there is none, click a cell if",
    ]);
  });

  it("prints a test of whether a value is there as just that", () => {
    const tests = ["b", "none"].map((value) => `at_cell_with_value(b, cell_is_value(${value}))`);
    const text = String(loadPolicy(only([[...tests, ...tests.map((test) => `not ${test}`)]])));
    expect(text.match(/there is \w+ b/g).join()).to.equal(
      "there is some b,there is no b,there is no b,there is some b",
    );
  });

  it("prints a count of neighbours as just that", () => {
    const count = (least, ways) => `at_action_cell(in_directions(${least}, ${ways}, shifted((0,1), cell_is_value(a))))`;
    expect(String(loadPolicy(only([[count(2, 4), `not ${count(1, 8)}`]])))).to.match(
      /at least 2 of the 4 cells beside it are a\n.*\n.*none of the 8 cells around it is a\n/,
    );
  });

  it("prints how little a few demonstrations prove", () => {
    const heldOut = {
      accuracy: 1,
      reordered: 0,
      guess: 0.2,
      steps: 9,
      demonstrations: 3,
      trials: 6,
      flawless: 3,
      passedOver: 0,
    };
    // Wilson's lower bound for n successes in n trials is n / (n + z²).
    expect(String(loadPolicy(ranked([[]], [0], { heldOut }))).replace(/\s/g, " ")).to.include(
      "3 of 3 without a miss (52% to 100%, with 90% confidence)",
    );
  });

  it("wraps any policy at 100 columns, and loses no character of its programs", () => {
    const program = anyProgram(fc.constantFrom(null, "a", "long".repeat(40)), true).map(printProgram);
    const property = fc.property(fc.array(program, { minLength: 1, maxLength: 3 }), (tests) => {
      const text = String(loadPolicy(only([tests])));
      expect(text.split("\n").filter(({ length }) => length > 100)).to.eql([]);
      for (const test of tests) expect(text.replace(/\s/g, "")).to.include(test.replace(/\s/g, ""));
    });
    fc.assert(property, { seed: 1 });
  });

  it("only counts the images that no demonstration used", () => {
    const clauses = ["0,1", "0,-1", "1,0", "-1,0"].map((offset) => [
      `at_action_cell(shifted((${offset}), cell_is_value(a)))`,
    ]);
    expect(
      String(loadPolicy(ranked(clauses, [0, 0, 0, 0], { uses: [3, 1, 0, 0] })))
        .split("\n")
        .slice(2, 4),
    ).to.eql([
      "  (also mirrored left to right)",
      "It also assumes 2 orientations of these rules that no demonstration used.",
    ]);
  });

  it("prints mirrored and turned clauses as one rule", () => {
    const beside = (offset) => `at_action_cell(shifted((${offset}), cell_is_value(a)))`;
    const print = (clauses, arrows = {}) =>
      String(loadPolicy(changed({ arrows, particles: [{ weight: 1, clauses }] })))
        .split("\n")
        .slice(1 + clauses[0].length);
    expect(print([[beside("1,2")], [beside("2,-1")]])).to.eql(["  (also turned clockwise)"]);
    expect(print(["0,1", "1,0", "-1,0", "0,-1"].map((offset) => [beside(offset)]))).to.eql([
      "  (also in every rotation and reflection)",
    ]);
    const pair = [
      [is("b"), beside("0,1")],
      [is("c"), beside("0,-1")],
    ];
    expect(print(pair)[0]).to.equal("or a cell if");
    expect(print(pair, { right: "b", left: "c" })).to.eql([
      "  (also mirrored left to right)",
      "Arrows turn with a rule: b points right, c points left.",
    ]);
  });

  it("refuses a ragged grid", () => expectRefusal(() => policy.act(gridOf("ab/a")), "bad-shape", /ragged: row 1/));
});

describe("a policy file", () => {
  it("of version 1 keeps opening, whole", () => {
    const text = readFileSync("test/lpp/fixtures/policy-1.json", "utf8");
    const policy = loadPolicy(text);
    expect(winRate(games.nim, policy)).to.equal(1);
    expect(policy.setAside).to.eql([{ demonstration: 2, step: 0 }]);
    const { particles, ...rest } = JSON.parse(text);
    const ranked = particles.map((particle) => ({ ...particle, ranks: particle.clauses.map(() => 0) }));
    expect(JSON.parse(policy.save())).to.eql({ ...rest, version: 2, particles: ranked });
  });

  it("of version 1 makes the clicks that release 0.1.0 made", () => {
    const policy = loadPolicy(readFileSync("test/lpp/fixtures/policy-1-chase.json", "utf8"));
    const { steps } = play(games.chase, policy, games.chase.level(901), 25);
    expect(steps.map(({ action }) => action).join(" ")).to.equal(
      "0,0 0,0 0,0 0,0 13,9 16,10 16,10 16,10 16,10 16,10 16,10 16,10 16,12 16,12 16,12 16,12 16,12 16,12 16,12 16,12",
    );
  });

  it("opens with a byte-order mark and Windows line ends", () => {
    const text = loadPolicy(changed({})).save();
    expect(loadPolicy(`\ufeff${text.replaceAll("\n", "\r\n")}`).save()).to.equal(text);
  });

  for (const [title, text, message] of [
    ["that is cut short", changed({}).slice(0, 90), /not valid JSON/],
    ["that is not text", FILE, /takes the JSON text/],
    ["of another kind", "null", /not a saved policy/],
    ["from a later release", changed({ version: 3 }), /version 3.*Upgrade/],
    ["without particles", changed({ particles: [] }), /particles is empty/],
    ["that has lost a particle", changed({ particles: FILE.particles.slice(1) }), /sum to 0.4/],
    ["without rules", only([]), /particles\[0\].clauses is empty/],
    ["with code for a program", only([[is("a"), "process.exit(1)"]]), /particles\[0\].clauses\[0\]\[1\]: Expected/],
    ["without ranks", changed({ version: 2 }), /particles\[0\].ranks must be an array/],
    ["with too few ranks", ranked([[is("a")], [is("b")]], [0]), /1 items for 2 clauses/],
    ["with falling ranks", ranked([[is("a")], [is("b")]], [1, 0]), /never fall/],
    ["with a bad held-out figure", ranked([[]], [0], { heldOut: { accuracy: 2 } }), /heldOut.accuracy/],
    ["with a bad step", changed({ setAside: [{ demonstration: 0, step: -1 }] }), /setAside\[0\].step/],
  ]) {
    it(`${title} is refused`, () => expectRefusal(() => loadPolicy(text), "bad-file", message));
  }
});
