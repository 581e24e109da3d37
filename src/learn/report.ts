import { printable, show } from "../text.ts";

export type FindingCode =
  | "unconstrained"
  | "swappable"
  | "negatable"
  | "loose"
  | "expiry"
  | "lingering"
  | "one-sided"
  | "constant"
  | "chance"
  | "memorised"
  | "disagreement"
  | "inaccurate"
  | "misfit";

export interface Finding {
  readonly code: FindingCode;
  /** `learn` throws on "fatal", unless you insist. */
  readonly severity: "note" | "warning" | "fatal";
  readonly message: string;
  /** The data or claim that would put it right. */
  readonly cure: string;
  /** The option of `learn` that the cure names. */
  readonly option?: string;
  /** @internal The cure's last words, as an error's `advice`. */
  readonly advice?: string;
  /** The propositions concerned. */
  readonly names: readonly string[];
  /** The indices of the first few examples concerned. */
  readonly examples: readonly number[];
}

export interface ExampleFit {
  readonly index: number;
  /** How messages call the example. */
  readonly place: string;
  readonly claim: string;
  /** log P(claim | frames), and log P(claim | q). */
  readonly logP: number;
  readonly logChance: number;
}

/** A share from 0 to 1, its 90% interval, and the number of labelled moments or intervals that it rests on. */
export interface Estimate {
  readonly estimate: number;
  readonly low: number;
  readonly high: number;
  readonly count: number;
}

/** The balanced accuracy on labels that the judging model did not see, and each class's share of right answers. */
export interface Accuracy extends Estimate {
  readonly classes: readonly (Estimate & { readonly names: readonly string[] })[];
}

/** One of the things that a verdict rests on. */
export interface Check {
  readonly name: "claims" | "held-out fit" | "agreement" | "accuracy";
  readonly result: "passed" | "failed" | "not run";
  /** The statistic, from 0 to 1. */
  readonly value?: number;
  /** What was measured, or why it could not be. */
  readonly message: string;
}

export interface Report {
  /** "sound" needs labels that confirm the model. With no finding and too few labels it is "unchecked". */
  readonly verdict: "sound" | "unchecked" | "doubtful" | "undetermined" | "misleading";
  readonly checks: readonly Check[];
  readonly accuracy?: Accuracy;
  /** How many more labelled moments would check the model, if its labels are too few. */
  readonly momentsNeeded?: number;
  /** The gravest first. */
  readonly findings: readonly Finding[];
  /** After training: the examples that fit worst, which are the likeliest to have wrong claims. */
  readonly worst: readonly ExampleFit[];
  /** After training: the share of the frames in which each proposition holds. */
  readonly shares: readonly { readonly name: string; readonly share: number }[];
}

const MOST_LISTED = 10;

export function finding(
  code: FindingCode,
  severity: Finding["severity"],
  message: string,
  cure: string,
  { names = [], examples = [] }: { names?: readonly string[]; examples?: readonly { index: number }[] } = {},
): Finding {
  return { code, severity, message, cure, names, examples: examples.slice(0, MOST_LISTED).map(({ index }) => index) };
}

export function reportOf(found: readonly Finding[], rest: Partial<Omit<Report, "verdict" | "findings">> = {}): Report {
  const { checks = [], worst = [], shares = [], accuracy, momentsNeeded } = rest;
  const findings = ["fatal", "warning", "note"].flatMap((level) => found.filter(({ severity }) => severity === level));
  const isConfirmed = checks.some(({ name, result }) => name === "accuracy" && result === "passed");
  let verdict: Report["verdict"] = isConfirmed ? "sound" : "unchecked";
  if (findings[0]?.severity === "warning") verdict = "doubtful";
  if (findings[0]?.severity === "fatal") verdict = findings[0].code === "lingering" ? "misleading" : "undetermined";
  const listed = { verdict, findings, checks, worst: worst.slice(0, MOST_LISTED), shares };
  return { ...listed, ...(accuracy && { accuracy }), ...(momentsNeeded && { momentsNeeded }) };
}

export function fatalReasons({ findings }: Report): string {
  return findings.flatMap(({ severity, message, cure }) => (severity === "fatal" ? [message, cure] : [])).join(" ");
}

export function showNames(names: readonly string[]): string {
  return names.slice(0, MOST_LISTED).map(show).join(", ") + (names.length > MOST_LISTED ? ", …" : "");
}

export function showShare(share: number): string {
  return `${Math.round(100 * share)}%`;
}

/** A report as text for a terminal. */
export function formatReport({ verdict, findings, checks }: Report): string {
  const found = findings.flatMap(({ severity, message, cure }) => [`${severity}: ${message}`, `  ${cure}`]);
  const checked = checks.map(({ name, result, message }) => `${name}, ${result}: ${message}`);
  return [`Verdict: ${verdict}`, ...found, ...checked].map(printable).join("\n");
}
