import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { learn } from "../../learn/learn.ts";
import { games, play } from "../../lpp/index.ts";
import { drawEpisode } from "../boards.ts";
import { Arguments, type Command, type Result } from "../command.ts";
import { CELLS, gridworld, SIDE, WALKS } from "../gridworld.ts";
import { formatTable, type Terminal } from "../terminal.ts";
import { DEMONSTRATIONS, expertDemonstrations, imitateWithProgress, UNSEEN_LEVELS } from "./games.ts";

const TEST_LEVELS = 50;

async function colourTheGrid(seed: number): Promise<Result> {
  const { vocabulary, examples, test } = gridworld();
  const learned = (await learn(examples, { vocabulary, seed })).classify(test.frames);
  const right = CELLS.filter((cell) => `${learned[cell]}` === `${test.labels[cell]}`).length;
  const rowOf = (cells: readonly unknown[], row: number): string =>
    cells
      .slice(row * SIDE, (row + 1) * SIDE)
      .map((cell) => (`${cell}` || ".").padStart(3))
      .join("");
  const rows = CELLS.slice(0, SIDE).map((row) =>
    [CELLS, learned, test.labels].map((cells) => `${rowOf(cells, row)}  `),
  );
  const walks = WALKS.map(({ cells, completes }) => ["", `completes: ${completes}`, `on cells ${cells.join(" ")}`]);
  const paragraphs = [
    "1. Colours from logic. No cell of this grid has a label; each of three walks has a claim.",
    formatTable(walks),
    formatTable([["  cells", "  learned", "  true"], ...rows]),
    `${right} of ${CELLS.length} cells are right.`,
  ];
  return { text: () => paragraphs.join("\n\n"), json: () => ({ learned, right, cells: CELLS.length }) };
}

async function learnNim(seed: number, terminal: Terminal): Promise<Result> {
  const game = games.nim;
  const policy = await imitateWithProgress(expertDemonstrations(game, DEMONSTRATIONS, seed), { seed }, terminal);
  const episodes = Array.from({ length: TEST_LEVELS }, (_, i) => play(game, policy, game.level(UNSEEN_LEVELS + i)));
  const wins = episodes.filter(({ outcome }) => outcome === "win").length;
  const [smallest] = episodes.filter(({ steps }) => steps.length > 2).sort((a, b) => a.grid.length - b.grid.length);
  const paragraphs = [
    `2. Nim from ${DEMONSTRATIONS} demonstrations. The learner is told no rules, and finds this policy.`,
    String(policy).trimEnd(),
    drawEpisode(smallest ?? episodes[0]),
    `It wins ${wins} of ${TEST_LEVELS} new levels.`,
  ];
  return { text: () => paragraphs.join("\n\n"), json: () => ({ policy: String(policy), wins, levels: TEST_LEVELS }) };
}

async function reviewMadeUp(seed: number, asJson: boolean, terminal: Terminal): Promise<Result | undefined> {
  const [{ review }, { writeMadeUp }] = await Promise.all([import("./review.ts"), import("../review/made-up.ts")]);
  const folder = mkdtempSync(join(tmpdir(), "tempograd-demo-"));
  terminal.note(`The made-up recordings, and whatever you save, are in ${folder}.`);
  return review.run(new Arguments(review, [...writeMadeUp(folder, seed), ...(asJson ? ["--json"] : [])]), terminal);
}

export const demo: Command = {
  summary: "Learn a gridworld's colours from three claims, and Nim from demonstrations.",
  operands: [],
  flags: { review: ["", "instead, serve the review page on made-up recordings"] },
  examples: ["--seed 1", "--review"],
  async run(args, terminal) {
    const seed = args.integer("seed", 0) ?? 0;
    if (args.has("review")) return reviewMadeUp(seed, args.has("json"), terminal);
    const [colours, nim] = [await colourTheGrid(seed), await learnNim(seed, terminal)];
    return {
      text: () => `${colours.text()}\n\n${nim.text()}\n\nFor your own recordings, see "tempograd train --help".`,
      json: () => ({ gridworld: colours.json(), nim: nim.json() }),
    };
  },
};
