import { formatReport, type Report } from "../learn/report.ts";
import type { Fit } from "../report/fits.ts";
import { EXIT } from "./command.ts";
import { formatTable, rounded } from "./terminal.ts";

const WORST_SHOWN = 5;

export function formatWorst<T extends Fit>(worst: readonly T[], nameOf: (fit: T) => string): string {
  const rows = worst.slice(0, WORST_SHOWN).map((fit) => [nameOf(fit), rounded(fit.logP), rounded(fit.logChance)]);
  return formatTable([["worst fit", "log P", "by chance"], ...rows]);
}

export function describeReport(report: Report): string {
  const text = formatReport(report).replaceAll("insist: true", "--insist to train");
  return report.worst.length === 0 ? text : `${text}\n\n${formatWorst(report.worst, ({ place }) => place)}`;
}

export function exitOf({ findings }: Report): number {
  return findings.some(({ severity }) => severity === "fatal") ? EXIT.verdict : EXIT.done;
}
