import { formatPlan, formatReport, type Plan, type Report } from "../learn/public.ts";
import type { Fit } from "../report/fits.ts";
import { EXIT } from "./command.ts";
import { formatTable, rounded } from "./terminal.ts";

const WORST_SHOWN = 5;

export function formatWorst<T extends Fit>(worst: readonly T[], nameOf: (fit: T) => string): string {
  const rows = worst.slice(0, WORST_SHOWN).map((fit) => [nameOf(fit), rounded(fit.logP), rounded(fit.logChance)]);
  return formatTable([["worst fit", "log P", "by chance"], ...rows]);
}

/** `learn` ends some sentences with an option as code writes it. */
export function withFlags(text: string): string {
  return text.replace(/ (?:pass insist: true|learn with missing: "interpolate")\.$/gm, (advice) =>
    advice.includes("insist") ? " pass --insist." : " train with --missing interpolate.",
  );
}

export function describeReport(report: Report, plan: Plan): string {
  const worst = report.worst.length > 0 && formatWorst(report.worst, ({ place }) => place);
  const choices = formatPlan(plan).replace(/^/gm, "  ");
  return [withFlags(formatReport(report)), worst, choices.trim() && `Plan:\n${choices}`].filter(Boolean).join("\n\n");
}

export function exitOf({ findings }: Report): number {
  return findings.some(({ severity }) => severity === "fatal") ? EXIT.verdict : EXIT.done;
}
