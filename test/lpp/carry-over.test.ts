import { expect } from "chai";
import { TRIALS } from "../../bench/lpp/games/index.ts";
import { survey } from "../../src/lpp/features/pieces.ts";
import { games, imitate, loadPolicy } from "../../src/lpp/index.ts";
import { readDemonstrations } from "../../src/lpp/language/demonstrations.ts";
import { Random } from "../../src/random.ts";
import { demonstrationsOf, expectRefusal, gridOf, winRate } from "./helpers.ts";

const QUICK = { seed: 1, programs: 2000 };

describe("imitate on games outside the package", () => {
  for (const [name, count] of Object.entries({
    "connect-four": 100,
    sokoban: 50,
    catch: 5,
    chores: 20,
    crossing: 20,
  })) {
    it(`learns ${name} on small levels, and wins large ones`, async () => {
      const { small, large } = TRIALS[name];
      const policy = await imitate(demonstrationsOf(small, count), { seed: 1, programs: 10_000 });
      const loaded = loadPolicy(policy.save());
      expect(winRate(large, loaded)).to.be.at.least(0.9);
      expect([String(loaded), loaded.heldOut]).to.eql([String(policy), policy.heldOut]);
    });
  }

  it("does not take a key for an arrow because the ball falls when it is pressed", async () => {
    expect((await imitate(demonstrationsOf(TRIALS.catch.small, 5), QUICK)).arrows).to.eql({
      right: "right",
      left: "left",
    });
  });

  it("starts no route from a key that lies beside the clicked one", () => {
    const { small } = TRIALS.crossing;
    const { walkers } = survey(small.values, readDemonstrations(demonstrationsOf(small, 5)));
    expect(walkers.map(({ value }) => value)).to.eql(["frog"]);
  });

  it("breaks ties by a priority that has too little evidence to be the most probable policy", async () => {
    const { small, large } = TRIALS.chores;
    const policy = await imitate(demonstrationsOf(small, 10, 60), { seed: 1 });
    expect(String(policy)).not.to.include("house");
    expect(winRate(large, policy)).to.be.at.least(0.9);
  });

  it("invents no priorities for a demonstrator who takes the first good cell, as a policy does", async () => {
    const { small, large } = TRIALS.reversi;
    const policy = await imitate(demonstrationsOf(small, 100), { seed: 1, programs: 10_000 });
    expect(policy.undecided.length).to.be.above(30);
    expect(winRate(large, policy)).to.equal(1);
  });

  it("keeps to the published language, without order, if asked", async () => {
    const policy = await imitate(demonstrationsOf(TRIALS.catch.small, 8), {
      ...QUICK,
      extensions: [],
      leastAccuracy: 0,
    });
    expect(policy.save()).not.to.match(/lies|in_line|next_step|in_directions/);
    expect(policy.particles.flatMap(({ ranks }) => ranks).filter(Boolean)).to.eql([]);
  });
});

describe("the held-out figure", () => {
  /** A grid of dots with the values scattered on it. */
  const scattered = (values, random) =>
    gridOf(
      random
        .shuffle([...values.padEnd(36, ".")])
        .join("")
        .match(/.{6}/g)
        .join("/"),
    );
  const cellsWith = (grid, value) =>
    grid.flatMap((cells, row) => cells.flatMap((own, col) => (own === value ? [[row, col]] : [])));

  it("counts every demonstration once, and needs two", async () => {
    const demonstrations = demonstrationsOf(games["checkmate-tactic"], 7);
    const { heldOut } = await imitate(demonstrations, QUICK);
    expect(heldOut).to.include({ accuracy: 1, reordered: 0, guess: 0.5, steps: 14, demonstrations: 7, flawless: 7 });
    const untested = await imitate(demonstrations.slice(0, 1), QUICK);
    expect(untested.heldOut).to.equal(undefined);
    expect(String(untested)).to.include("It is untested");
  });

  it("does not judge a policy on a copy of a demonstration that it learned from", async () => {
    const [first, second] = demonstrationsOf(games.nim, 2);
    expect((await imitate([first, first, first], QUICK)).heldOut).to.equal(undefined);
    const { heldOut } = await imitate([first, second, first, second, first], QUICK);
    expect(heldOut).to.include({ demonstrations: 2, steps: first.length + second.length });
  });

  it("refuses a policy that predicts most clicks only because most clicks are the same", async () => {
    const random = new Random(6);
    const demonstrations = Array.from({ length: 20 }, () =>
      Array.from({ length: 10 }, () => {
        const coins = random.between(8, 22);
        const grid = [...scattered("o".repeat(coins), random), [..."wj...."]];
        return { grid, action: [6, +(coins % 5 === 0)] };
      }),
    );
    await expectRefusal(
      () => imitate(demonstrations, QUICK),
      "no-policy",
      /little better than a guess.*guess gets (7[6-9]|8)/,
    );
  });

  it("keeps a good policy from three short demonstrations, of which any two teach little", async () => {
    const game = games["stop-the-fall"];
    const policy = await imitate(demonstrationsOf(game, 3, 132), { seed: 1 });
    expect(policy.heldOut.accuracy).to.be.below(policy.heldOut.guess);
    expect(winRate(game, policy)).to.be.at.least(0.9);
  });

  it("gives a guess the benefit of reading order, as the policy has it", async () => {
    const random = new Random(5);
    const grids = Array.from({ length: 6 }, () => scattered("xxxx", random));
    const demonstrations = grids.map((grid) => [{ grid, action: cellsWith(grid, "x")[0] }]);
    expect((await imitate(demonstrations, { ...QUICK, leastAccuracy: 0 })).heldOut).to.include({ guess: 1 });
  });

  it("refuses a policy that predicts half the clicks, but keeps choosing cells that are never clicked", async () => {
    const demonstrations = demonstrationsOf(TRIALS.mines.small, 20);
    await expectRefusal(
      () => imitate(demonstrations, QUICK),
      "no-policy",
      /accepts cells that the demonstrator avoids/,
    );
    const policy = await imitate(demonstrations, { ...QUICK, leastAccuracy: 0 });
    expect(policy.heldOut.accuracy).to.be.above(0.45);
    expect(winRate(TRIALS.mines.large, policy)).to.be.below(0.2);
  });

  it("gives no credit for a rule that only one demonstration shows", async () => {
    const random = new Random(1);
    const clicksOn = (value) =>
      Array.from({ length: 4 }, () => scattered(`${value}zzzq`, random)).map((grid) => ({
        grid,
        action: cellsWith(grid, value)[0],
      }));
    const policy = await imitate([..."aaaaab"].map(clicksOn), QUICK);
    expect(policy.setAside).to.eql([]);
    expect(policy.heldOut).to.include({ accuracy: 20 / 24, flawless: 5 });
  });

  it("refuses a policy that knows which moves there are, but not which to make", async () => {
    const random = new Random(2);
    const grid = (row, col) =>
      Array.from({ length: 9 }, (_, r) => Array.from({ length: 9 }, (_, c) => (r === row && c === col ? "p" : ".")));
    const demonstrations = Array.from({ length: 24 }, () =>
      Array.from({ length: 5 }, () => {
        const [row, col, [down, right]] = [
          random.between(1, 7),
          random.between(1, 7),
          random.pick([
            [0, 1],
            [0, -1],
            [1, 0],
            [-1, 0],
            [1, 1],
          ]),
        ];
        return { grid: grid(row, col), action: [row + down, col + right] };
      }),
    );
    await expectRefusal(
      () => imitate(demonstrations, QUICK),
      "no-policy",
      /little better than a guess.* of 120 clicks/,
    );
    expect((await imitate(demonstrations, { ...QUICK, leastAccuracy: 0 })).heldOut.accuracy).to.be.below(0.35);
  });

  it("lets a demonstrator do the same things in any order", async () => {
    const random = new Random(3);
    const demonstrations = Array.from({ length: 12 }, () => {
      const grid = scattered("xxxxxxxxoooo", random);
      return random.shuffle(cellsWith(grid, "x")).map((action) => {
        const step = { grid: structuredClone(grid), action };
        grid[action[0]][action[1]] = ".";
        return step;
      });
    });
    const { accuracy, reordered, passedOver } = (await imitate(demonstrations, QUICK)).heldOut;
    expect(accuracy).to.be.below(0.5);
    expect(passedOver).to.equal(0);
    expect(accuracy + reordered).to.be.closeTo(1, 1e-9);
  });

  it("comes from a third of the demonstrations when they pass one window, and a rare rule is still learned", async () => {
    const random = new Random(4);
    const stepWith = (values) => {
      const grid = [...scattered(values, random), ...Array.from({ length: 60 }, () => [..."......"])];
      return { grid, action: cellsWith(grid, values[0])[0] };
    };
    const demonstrations = Array.from({ length: 150 }, (_, i) =>
      [i % 50 ? "az" : "baz", ...Array(7).fill("az")].map(stepWith),
    );
    const policy = await imitate(demonstrations, { seed: 1, programs: 300 });
    expect(policy.heldOut).to.include({ demonstrations: 50, steps: 400 });
    expect([policy.setAside, policy.act(gridOf("az/.b"))]).to.eql([[], [1, 1]]);
  });
});
