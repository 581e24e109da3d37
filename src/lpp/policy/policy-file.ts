import { TempogradError } from "../../errors.ts";
import { printable, show } from "../../text.ts";
import type { Place } from "../language/demonstrations.ts";
import { parseProgram } from "../language/dsl.ts";
import { type Arrows, SIDE_NAMES } from "../language/symmetry.ts";
import { type HeldOut, type Particle, type PolicyParts, printTest, type Test } from "./parts.ts";

const FORMAT = "tempograd-policy";
const VERSION = 2;
export const MOST_PARTICLES = 1000;
const MOST_TESTS = 1000;

type Fields = Record<string, unknown>;

export function writePolicyFile({
  values,
  arrows,
  particles,
  setAside,
  undecided,
  uses,
  heldOut,
}: PolicyParts): string {
  const written = particles.map(({ weight, clauses, ranks }) => ({
    weight,
    clauses: clauses.map((tests) => tests.map(printTest)),
    ranks,
  }));
  const file = {
    format: FORMAT,
    version: VERSION,
    values,
    arrows,
    particles: written,
    setAside,
    undecided,
    uses,
    heldOut,
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}

function damaged(reason: string, cause?: unknown): TempogradError {
  return new TempogradError("bad-file", `The policy is damaged: ${reason}`, { cause });
}

function wrong(path: string, wanted: string, value: unknown): never {
  throw damaged(`${path} must be ${wanted}, not ${show(value)}.`);
}

function readList<T>(
  list: unknown,
  path: string,
  read: (item: unknown, path: string) => T,
  least = 0,
  most = Infinity,
): T[] {
  if (!Array.isArray(list)) return wrong(path, "an array", list);
  if (list.length < least) throw damaged(`${path} is empty.`);
  if (list.length > most)
    throw new TempogradError("limit", `The policy's ${path} has ${list.length} items; the limit is ${most}.`);
  return list.map((item, i) => read(item, `${path}[${i}]`));
}

function readFields(value: unknown, path: string): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : wrong(path, "an object", value);
}

function readText(value: unknown, path: string): string {
  return typeof value === "string" ? value : wrong(path, "a string", value);
}

function readIndex(value: unknown, path: string): number {
  return Number.isInteger(value) && (value as number) >= 0 ? (value as number) : wrong(path, "a whole number", value);
}

function readTest(value: unknown, path: string): Test {
  const text = readText(value, path);
  const program = text.replace(/^\s*not\s+/, "");
  try {
    return { program: parseProgram(program), negated: program !== text };
  } catch (error) {
    throw damaged(`${path}: ${(error as Error).message}`, error);
  }
}

function readShare(value: unknown, path: string): number {
  return typeof value === "number" && value >= 0 && value <= 1 ? value : wrong(path, "a number from 0 to 1", value);
}

/** A whole number for each of a particle's clauses. */
function readCounts(value: unknown, path: string, clauses: readonly unknown[]): number[] {
  const counts = readList(value, path, readIndex);
  if (counts.length !== clauses.length)
    throw damaged(`${path} has ${counts.length} items for ${clauses.length} clauses.`);
  return counts;
}

function readParticle(value: unknown, path: string, version: number): Particle {
  const fields = readFields(value, path);
  const weight = readShare(fields.weight, `${path}.weight`);
  const clauses = readList(
    fields.clauses,
    `${path}.clauses`,
    (tests, at) => readList(tests, at, readTest, 0, MOST_TESTS),
    1,
  );
  // In version 1 all clauses rank equally.
  const ranks = version === 1 ? clauses.map(() => 0) : readCounts(fields.ranks, `${path}.ranks`, clauses);
  if (ranks.some((rank, i) => rank < ranks[i - 1])) throw damaged(`${path}.ranks must never fall.`);
  return { weight, clauses, ranks };
}

function readHeldOut(value: unknown): HeldOut {
  const fields = readFields(value, "heldOut");
  const share = (name: string): number => readShare(fields[name], `heldOut.${name}`);
  const count = (name: string): number => readIndex(fields[name], `heldOut.${name}`);
  return {
    accuracy: share("accuracy"),
    reordered: share("reordered"),
    guess: share("guess"),
    steps: count("steps"),
    demonstrations: count("demonstrations"),
    trials: count("trials"),
    flawless: count("flawless"),
    passedOver: count("passedOver"),
  };
}

function readPlace(value: unknown, path: string): Place {
  const { demonstration, step } = readFields(value, path);
  return { demonstration: readIndex(demonstration, `${path}.demonstration`), step: readIndex(step, `${path}.step`) };
}

function readArrows(value: unknown): Arrows {
  const fields = readFields(value, "arrows");
  const sides = SIDE_NAMES.filter((side) => side in fields);
  return Object.fromEntries(sides.map((side) => [side, readText(fields[side], `arrows.${side}`)]));
}

function parseJson(text: string): unknown {
  try {
    // Trimming also removes the byte-order mark that some editors add.
    return JSON.parse(text.trim());
  } catch (error) {
    throw damaged(`it is not valid JSON (${printable((error as Error).message)}).`, error);
  }
}

export function readPolicyFile(text: string): PolicyParts {
  if (typeof text !== "string") {
    throw new TempogradError("bad-file", `loadPolicy takes the JSON text that policy.save() gave, not ${show(text)}.`);
  }
  const file = (parseJson(text) ?? {}) as Fields;
  if (file.format !== FORMAT) {
    throw new TempogradError(
      "bad-file",
      `This is not a saved policy: its format is ${show(file.format)}, not "${FORMAT}".`,
    );
  }
  const { version } = file;
  if (version !== 1 && version !== VERSION) {
    const advice = Number(file.version) > VERSION ? " Upgrade tempograd to read it." : "";
    throw new TempogradError(
      "bad-file",
      `The policy has version ${show(file.version)}; this release reads versions 1 and ${VERSION}.${advice}`,
    );
  }
  const particles = readList(
    file.particles,
    "particles",
    (item, path) => readParticle(item, path, version),
    1,
    MOST_PARTICLES,
  );
  const total = particles.reduce((sum, { weight }) => sum + weight, 0);
  if (Math.abs(total - 1) > 1e-9) throw damaged(`the particles' weights sum to ${total}, not 1.`);
  particles.sort((a, b) => b.weight - a.weight);
  return {
    values: readList(file.values, "values", readText),
    arrows: readArrows(file.arrows),
    particles,
    setAside: readList(file.setAside, "setAside", readPlace),
    undecided: readList(file.undecided, "undecided", readPlace),
    uses: file.uses === undefined ? undefined : readCounts(file.uses, "uses", particles[0].clauses),
    heldOut: file.heldOut === undefined ? undefined : readHeldOut(file.heldOut),
  };
}
