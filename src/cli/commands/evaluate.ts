import { separateExamples } from "../../io/dataset.ts";
import { worstFirst } from "../../learn/evaluate.ts";
import type { ClaimEvaluation, LabelEvaluation } from "../../learn/public.ts";
import { show } from "../../text.ts";
import { type Command, usageError } from "../command.ts";
import { FILE_RATE_FLAG, ModelFiles } from "../data.ts";
import { MANIFEST_FLAGS } from "../read-flags.ts";
import { counted, formatTable, rounded } from "../terminal.ts";
import { formatWorst } from "../verdict.ts";

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

function describeLabels({ count, accuracy, balancedAccuracy, symbols, confusion, segments }: LabelEvaluation): string {
  const names = symbols.map((symbol) => symbol.join(" & ") || "-");
  const rows = confusion.map((row, i) => [names[i], ...row, percent(row[i] / row.reduce((a, b) => a + b))]);
  const summary = `Accuracy ${percent(accuracy)}, balanced ${percent(balancedAccuracy)}`;
  const table = formatTable([["true \\ predicted", ...names, "recall"], ...rows]);
  const [right, edit, f1] = [segments.accuracy, segments.edit, segments.f1].map(percent);
  const intervals = `Intervals: ${right} of the rows are right, edit score ${edit}, F1 at half overlap ${f1}.`;
  return `${summary}, on ${counted(count, "labelled frame")}.\n${intervals}\n\n${table}`;
}

function describeClaims(claims: ClaimEvaluation, nameOf: (index: number) => string): string {
  const summary = `Mean log P ${rounded(claims.meanLogP)}, against ${rounded(claims.meanLogChance)} by chance`;
  const table = formatWorst(worstFirst(claims), ({ index }) => nameOf(index));
  return `${summary}, on ${counted(claims.examples.length, "claim")}.\n\n${table}`;
}

export const evaluate: Command = {
  summary: "Measure a model against labels, and against claims that it has not seen.",
  operands: ["MODEL", "MANIFEST..."],
  flags: { ...FILE_RATE_FLAG, ...MANIFEST_FLAGS },
  examples: ["model.safetensors held-out.csv", "model.safetensors labelled-log.csv --labels activity"],
  redirects: true,
  async run(args, terminal) {
    const files = new ModelFiles(args, { labels: "label" });
    const { model } = files;
    const recordings = files.manifests(args.operands.slice(1), { isEvaluation: true });
    if (args.has("labels") && !recordings.some(({ labels }) => labels.length > 0)) {
      throw usageError(`No recording has labels in a column ${show(args.text("labels"))}.`);
    }
    files.finish(terminal);
    const examples = separateExamples(recordings, model.window);
    const { labels, claims } = await model.evaluate(examples);
    const nameOf = (index: number): string => examples[index].name as string;
    const named = claims?.examples.map(({ index, ...fit }) => ({ recording: nameOf(index), ...fit }));
    const parts = [labels && describeLabels(labels), claims && describeClaims(claims, nameOf)];
    return {
      text: () => parts.filter(Boolean).join("\n\n") || "No frame has a label.",
      json: () => ({ labels, claims: claims && { ...claims, examples: named } }),
    };
  },
};
