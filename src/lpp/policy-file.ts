import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";
import type { Place } from "./demonstrations.ts";
import { printTest } from "./describe.ts";
import { parseProgram } from "./dsl.ts";
import type { Particle, PolicyParts, Test } from "./policy.ts";
import { type Arrows, SIDE_NAMES } from "./symmetry.ts";

const FORMAT = "tempograd-policy";
const VERSION = 1;
export const MOST_PARTICLES = 1000;
const MOST_TESTS = 1000;

type Fields = Record<string, unknown>;

export function writePolicyFile({ values, arrows, particles, setAside, undecided }: PolicyParts): string {
  const written = particles.map(({ weight, clauses }) => ({
    weight,
    clauses: clauses.map((tests) => tests.map(printTest)),
  }));
  return `${JSON.stringify({ format: FORMAT, version: VERSION, values, arrows, particles: written, setAside, undecided }, null, 2)}\n`;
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

function readParticle(value: unknown, path: string): Particle {
  const { weight, clauses } = readFields(value, path);
  if (typeof weight !== "number" || weight < 0 || weight > 1) wrong(`${path}.weight`, "a number from 0 to 1", weight);
  return {
    weight,
    clauses: readList(clauses, `${path}.clauses`, (tests, at) => readList(tests, at, readTest, 0, MOST_TESTS), 1),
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
  if (file.version !== VERSION) {
    const advice = Number(file.version) > VERSION ? " Upgrade tempograd to read it." : "";
    throw new TempogradError(
      "bad-file",
      `The policy has version ${show(file.version)}; this release reads version ${VERSION}.${advice}`,
    );
  }
  const particles = readList(file.particles, "particles", readParticle, 1, MOST_PARTICLES);
  const total = particles.reduce((sum, { weight }) => sum + weight, 0);
  if (Math.abs(total - 1) > 1e-9) throw damaged(`the particles' weights sum to ${total}, not 1.`);
  return {
    values: readList(file.values, "values", readText),
    arrows: readArrows(file.arrows),
    particles: particles.sort((a, b) => b.weight - a.weight),
    setAside: readList(file.setAside, "setAside", readPlace),
    undecided: readList(file.undecided, "undecided", readPlace),
  };
}
