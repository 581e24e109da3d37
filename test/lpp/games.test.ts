import { expect } from "chai";
import { demonstrate, games, play } from "../../src/lpp/index.ts";
import { expectRefusal, gridOf } from "./helpers.ts";

const ARROWS = { "<": "left_arrow", ">": "right_arrow", "^": "up_arrow", v: "down_arrow" };

// Each case is [title, grid, click, next grid, outcome], worked out from the rules in the games' comments.
const RULES = {
  nim: [
    { o: "token" },
    ["ignores an empty cell, and does not reply", "../o./oo", [0, 0], "../o./oo"],
    ["replies by levelling the piles", "o./oo/oo", [1, 0], "../../oo"],
    ["replies on the left when they are level", ".o/oo/oo", [0, 1], "../.o/oo"],
    ["is won by taking the last token", "o./o.", [1, 0], "../..", "win"],
    ["is lost by leaving one pile", "oo/oo", [1, 0], "../..", "loss"],
  ],
  "checkmate-tactic": [
    { b: "black_king", k: "white_king", q: "white_queen", K: "highlighted_white_king", Q: "highlighted_white_queen" },
    ["highlights a piece", "..b../q..../..k..", [1, 0], "..b../Q..../..k.."],
    ["keeps a selection", "..b../Q..../..k..", [2, 2], "..b../Q..../..k.."],
    ["mates", "..b../Q..../..k..", [1, 2], "..b../..q../..k..", "win"],
    ["does not move the queen through her king", "..b../...../Q.k..", [2, 4], "..b../...../Q.k.."],
    ["keeps the kings apart", "..b../q..../..K..", [1, 3], "..b../q..../..K.."],
    ["replies with the first safe step", "...../..b../...../....Q/k....", [3, 3], ".b.../...../...../...q./k...."],
    ["attacks through the black king", "...../..b../...../....Q/k....", [3, 2], ".b.../...../...../..q../k...."],
    ["lets Black take a lone queen", "b..../....Q/...../....k", [1, 1], "...../.b.../...../....k"],
    ["goes on after stalemate", "b..../....Q/...../....k", [1, 2], "b..../..q../...../....k"],
  ],
  chase: [
    { "#": "wall", A: "agent", t: "target", d: "drawn", ...ARROWS },
    ["lets the rabbit flee during a wait", "#At.#/#...#", [0, 0], "#A.t#/#...#"],
    ["draws before the rabbit flees", "#At.#/#...#", [0, 3], "#A.d#/#.t.#"],
    ["tries left before up", "#...#/#.t.#/#..A#", [0, 0], "#...#/#t..#/#..A#"],
    ["keeps a cornered rabbit still", "#A..t#/>#####", [1, 0], "#.A.t#/>#####"],
    ["lets it flee after a blocked move", "#At.#/<####", [1, 0], "#A.t#/<####"],
    ["is won on the rabbit", "#t#/#A#/^##", [2, 0], "#A#/#.#/^##", "win"],
  ],
  "stop-the-fall": [
    { P: "falling_token", f: "red_token", "#": "static_token", B: "advance_token", d: "drawn_token" },
    ["leaves a block in the air", "P./../.f/#B", [1, 0], "P./d./.f/#B"],
    ["drops everything at the button", "P./d./.f/#B", [3, 1], "../P./df/##", "win"],
    ["goes on beside fire", "P./../.f/#B", [3, 1], "../../Pf/##"],
    ["goes on above fire", "P./../f./#B", [3, 1], "../P./f./##"],
    ["lets him pass fire", "P./.f/../#B", [3, 1], "../.f/P./##", "win"],
  ],
  "reach-for-the-star": [
    { A: "agent", "*": "star", d: "drawn", ...ARROWS },
    ["drops a block", "..*/A../d<>", [0, 1], "..*/Ad./d<>"],
    ["stacks a block on the star", "..../...*/A.../dd<>", [0, 3], "...d/...*/A.../dd<>"],
    ["climbs one block, whatever is overhead", "d.*/Ad./d<>", [2, 2], ".A*/dd./d<>"],
    ["does not climb two", ".d*/Ad./d<>", [2, 2], ".d*/Ad./d<>"],
    ["does not leave the grid", "..*/A../d<>", [2, 1], "..*/A../d<>"],
    ["stands on the star without taking it", "A../d../d*./d<>", [3, 2], ".../dA./d*./d<>"],
    ["falls after the winning step", "A*./d../d<>", [2, 2], ".../dA./d<>", "win"],
  ],
  "fence-in": [
    { S: "sheep", g: "grass", "#": "fence", p: "post" },
    ["is lost with the last post", ".#../#Sg./p##.", [0, 2], ".##./#Sg./.##.", "loss"],
    ["spends a post on a fence", ".#./.S#/p#p", [0, 0], "##./.S#/.#p"],
    ["keeps the sheep from diagonal steps", ".#./.S#/p#.", [1, 0], ".#./#S#/.#.", "win"],
    ["builds on empty cells only", ".#./gS#/p#.", [1, 0], ".#./gS#/p#."],
  ],
};

describe("the games", () => {
  for (const [name, [names, ...cases]] of Object.entries(RULES)) {
    const [game, legend] = [games[name], { ".": "empty", ...names }];

    for (const [title, before, click, after, outcome = "ongoing"] of cases) {
      it(`${name} ${title}`, () => {
        const grid = gridOf(before, legend);
        expect(game.step(grid, click)).to.eql({ grid: gridOf(after, legend), outcome });
        expect(grid).to.eql(gridOf(before, legend));
      });
    }

    it(`${name} draws varied, repeatable levels that its expert wins in 60 clicks`, () => {
      const levels = Array.from({ length: 12 }, (_, seed) => game.level(seed));
      expect(game.level(3)).to.eql(levels[3]);
      expect(new Set(levels.map(String)).size).to.be.above(9);
      expect(game.values).to.include.members([...new Set(levels.flat(2))]);
      for (const level of levels) expect(demonstrate(game, level).length).to.be.within(1, 60);
    });
  }

  it("counts clicks that do nothing against the limit", () => {
    const episode = play(games.nim, { act: () => [0, 0] }, games.nim.level(1));
    expect([episode.outcome, episode.steps.length]).to.eql(["ongoing", 60]);
  });

  it("refuses a click off the grid, and an expert who does not win", async () => {
    const level = games.nim.level(1);
    await expectRefusal(() => games.nim.step(level, [0, 2]), "bad-value", /\[0, 2\] is off the/);
    await expectRefusal(() => demonstrate({ ...games.nim, expert: () => [0, 0] }, level), "bad-value", /did not win/);
  });
});
