import { within } from "../../errors.ts";
import { placeOf, readJson, readJsonItems, readText } from "../../io/files.ts";
import { EXTENSIONS, type Extension } from "../../lpp/features/extensions.ts";
import {
  type Demonstration,
  demonstrate,
  type Game,
  type GameName,
  type Grid,
  games,
  imitate,
  loadPolicy,
  type Policy,
  play,
} from "../../lpp/index.ts";
import { show } from "../../text.ts";
import { drawBoards, drawEpisode } from "../boards.ts";
import { type Arguments, type Command, usageError } from "../command.ts";
import { checkOutputs, Output, outputPath } from "../outputs.ts";
import type { Terminal } from "../terminal.ts";

const GAME_NAMES = Object.keys(games) as GameName[];
export const DEMONSTRATIONS = 11;
/** `play` starts its levels here, so that by default it never shows one that `imitate` has seen. */
export const UNSEEN_LEVELS = 1_000_000;

function gameOf(args: Arguments): Game | undefined {
  const name = args.choice("game", GAME_NAMES);
  return name && games[name];
}

function shareOf(args: Arguments, name: string): number | undefined {
  const text = args.text(name);
  if (text === undefined) return undefined;
  if (text.trim() && +text >= 0 && +text <= 1) return +text;
  throw usageError(`--${name} must be a number from 0 to 1, not ${show(text)}.`);
}

export function expertDemonstrations(game: Game, count: number, seed: number): Demonstration[] {
  return Array.from({ length: count }, (_, i) => demonstrate(game, game.level(seed * count + i)));
}

export function imitateWithProgress(
  demonstrations: readonly Demonstration[],
  options: Parameters<typeof imitate>[1],
  terminal: Terminal,
): Promise<Policy> {
  return imitate(demonstrations, {
    ...options,
    onProgress: ({ stage, done, total }) => terminal.progress(stage, done / total),
  });
}

export const imitateCommand: Command = {
  summary: "Learn a grid game's policy from a few demonstrations.",
  operands: ["[DEMOS]"],
  flags: {
    out: ["FILE", "where to save the policy (default policy.json)"],
    game: ["NAME", `in place of DEMOS, watch this game's expert: ${GAME_NAMES.join(", ")}`],
    count: ["N", `the number of the expert's demonstrations (default ${DEMONSTRATIONS})`],
    values: ["A,B,…", "the values that programs may name (default: those seen)"],
    programs: ["N", "the number of programs to try"],
    particles: ["N", "the number of policies in the mixture"],
    extensions: ["A,B,…", `additions to the published language: ${EXTENSIONS.join(", ")}, or none (default: all)`],
    "no-symmetry": ["", "do not guess that the game is the same when mirrored or turned"],
    "least-accuracy": ["X", "refuse a policy that predicts less than this share of held-out clicks; 0 keeps any"],
  },
  examples: ["demos.json --out policy.json", "--game nim --count 5"],
  async run(args, terminal) {
    const [[path], game, seed] = [args.operands, gameOf(args), args.integer("seed", 0) ?? 0];
    if ((path === undefined) === (game === undefined)) throw usageError("Give either a file of DEMOS or --game.");
    const out = new Output(outputPath(args, "policy.json"), args.has("out"));
    checkOutputs([out.path], [path]);
    const [values, programs, particles] = [args.list("values"), args.integer("programs"), args.integer("particles")];
    const extensions = args.list("extensions")?.filter((name) => name !== "none") as Extension[] | undefined;
    const leastAccuracy = shareOf(args, "least-accuracy");
    const count = args.integer("count") ?? DEMONSTRATIONS;
    const demonstrations = game
      ? expertDemonstrations(game, count, seed)
      : readJsonItems(path).map(({ value }) => value as Demonstration);
    const symmetry = !args.has("no-symmetry");
    const options = { seed, values, programs, particles, symmetry, extensions, leastAccuracy };
    const policy = await imitateWithProgress(demonstrations, options, terminal);
    out.write(policy.save());
    terminal.note(`Saved ${placeOf(out.path)}.`);
    return {
      text: () => String(policy),
      json: () => ({ policy: out.path, rules: String(policy), setAside: policy.setAside, heldOut: policy.heldOut }),
    };
  },
};

export const playCommand: Command = {
  summary: "Show a policy on a level: a whole game with --game, and otherwise its first click.",
  operands: ["POLICY", "[LEVEL]"],
  flags: {
    game: ["NAME", `the rules, and without LEVEL the level of --seed: ${GAME_NAMES.join(", ")}`],
    limit: ["N", "the most clicks (default 60)"],
  },
  examples: ["policy.json --game nim --seed 3", "policy.json level.json"],
  redirects: true,
  run(args, terminal) {
    const [[path, levelPath], game] = [args.operands, gameOf(args)];
    const level = levelPath
      ? (readJson(levelPath) as Grid)
      : game?.level(UNSEEN_LEVELS + (args.integer("seed", 0) ?? 0));
    if (level === undefined) throw usageError("Give a LEVEL, --game, or both.");
    const text = readText(path);
    const policy = within(placeOf(path), () => loadPolicy(text));
    const [place, limit] = [placeOf(levelPath ?? "The level"), args.integer("limit")];
    const episode = game && within(place, () => play(game, policy, level, limit));
    const steps = episode?.steps ?? [{ grid: level, action: within(place, () => policy.act(level)) }];
    const guess = steps.findIndex(({ grid }) => !policy.accepts(grid));
    if (guess >= 0) terminal.note(`No rule of the policy applies at click ${guess + 1}, so that click is a guess.`);
    return { text: () => (episode ? drawEpisode(episode) : drawBoards(steps)), json: () => episode ?? { steps } };
  },
};
