import type { ClaimFit } from "../learn/evaluate.ts";
import { formatPlan, formatReport, type Plan, type Report } from "../learn/public.ts";
import { EXIT, spellAdvice } from "./command.ts";
import { formatTable, rounded } from "./terminal.ts";
import { TRAINING_FLAGS } from "./training.ts";

const WORST_SHOWN = 5;

export function formatWorst<T extends Omit<ClaimFit, "frames">>(
  worst: readonly T[],
  nameOf: (fit: T) => string,
): string {
  const rows = worst.slice(0, WORST_SHOWN).map((fit) => [nameOf(fit), rounded(fit.logP), rounded(fit.logChance)]);
  return formatTable([["worst fit", "log P", "by chance"], ...rows]);
}

/** The report with its cures' options as the flags of `train`. */
export function spellCures(report: Report): Report {
  const findings = report.findings.map((one) => ({ ...one, cure: spellAdvice(one.cure, one.advice, TRAINING_FLAGS) }));
  return { ...report, findings };
}

export function describeReport(report: Report, plan: Plan): string {
  const worst = report.worst.length > 0 && formatWorst(report.worst, ({ place }) => place);
  const choices = formatPlan(plan).replace(/^/gm, "  ");
  return [formatReport(spellCures(report)), worst, choices.trim() && `Plan:\n${choices}`].filter(Boolean).join("\n\n");
}

export function exitOf({ findings }: Report): number {
  return findings.some(({ severity }) => severity === "fatal") ? EXIT.verdict : EXIT.done;
}
