import { TempogradError } from "../../errors.ts";
import { printable, show } from "../../text.ts";
import type { Model } from "../model.ts";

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
  | "misfit";

export interface Finding {
  readonly code: FindingCode;
  /** `learn` throws on "fatal". */
  readonly severity: "note" | "warning" | "fatal";
  readonly message: string;
  /** The data or claim that would put it right. */
  readonly cure: string;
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

export interface Report {
  /** "sound" means that nothing was found against the labels, which is no proof that they are right. */
  readonly verdict: "sound" | "doubtful" | "undetermined" | "misleading";
  /** The gravest first. */
  readonly findings: readonly Finding[];
  /** After training: the examples that fit worst, which are the likeliest to have wrong claims. */
  readonly worst: readonly ExampleFit[];
  /** After training: the share of the frames in which each proposition holds. */
  readonly shares: readonly { readonly name: string; readonly share: number }[];
}

const MOST_LISTED = 10;

/** `learn` trained a model, and the evidence says that the claims did not decide its labels. */
export class UndeterminedError extends TempogradError {
  readonly report: Report;
  declare readonly model: Model;

  constructor(model: Model) {
    super("undetermined", `The claims do not determine the labels. ${fatalReasons(model.report)}`);
    this.report = model.report;
    // Not enumerable, so that printing the error does not print the model.
    Object.defineProperty(this, "model", { value: model });
  }
}

export function finding(
  code: FindingCode,
  severity: Finding["severity"],
  message: string,
  cure: string,
  { names = [], examples = [] }: { names?: readonly string[]; examples?: readonly { index: number }[] } = {},
): Finding {
  return { code, severity, message, cure, names, examples: examples.slice(0, MOST_LISTED).map(({ index }) => index) };
}

export function reportOf(found: readonly Finding[], worst: ExampleFit[] = [], shares: Report["shares"] = []): Report {
  const findings = ["fatal", "warning", "note"].flatMap((level) => found.filter(({ severity }) => severity === level));
  let verdict: Report["verdict"] = findings[0]?.severity === "warning" ? "doubtful" : "sound";
  if (findings[0]?.severity === "fatal") verdict = findings[0].code === "lingering" ? "misleading" : "undetermined";
  return { verdict, findings, worst: worst.slice(0, MOST_LISTED), shares };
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
export function formatReport({ verdict, findings }: Report): string {
  const lines = findings.flatMap(({ severity, message, cure }) => [`${severity}: ${message}`, `  ${cure}`]);
  return [`Verdict: ${verdict}`, ...lines].map(printable).join("\n");
}
