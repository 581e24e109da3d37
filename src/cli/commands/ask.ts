import { labelOf } from "../../io/annotations/entry.ts";
import { wholeExample } from "../../io/dataset.ts";
import { formatCsv } from "../../io/table.ts";
import type { Command } from "../command.ts";
import { FILE_RATE_FLAG, ModelFiles } from "../data.ts";
import { MANIFEST_FLAGS } from "../read-flags.ts";
import { isTimed, timeAt } from "../spans.ts";

const QUESTIONS_A_NAME = 5;

export const ask: Command = {
  summary: "List moments of each class to label, as a table that train reads back.",
  operands: ["MODEL", "MANIFEST..."],
  flags: {
    count: ["N", `the number of moments (default: ${QUESTIONS_A_NAME} for each name)`],
    ...FILE_RATE_FLAG,
    ...MANIFEST_FLAGS,
  },
  examples: [
    "model.safetensors claims.csv --out answers.csv",
    "model.safetensors claims.csv answers.csv --count 10 --out answers-2.csv",
  ],
  redirects: true,
  async run(args, terminal) {
    const files = new ModelFiles(args);
    const count = args.integer("count") ?? QUESTIONS_A_NAME * files.model.names.length;
    const recordings = files.manifests(args.operands.slice(1), { allowsBare: true });
    files.finish(terminal);
    const questions = await files.model.questions(recordings.map(wholeExample), count);
    // In the order in which a person would go through the recordings.
    const moments = questions
      .sort((a, b) => a.example - b.example || a.row - b.row)
      .map(({ example, row: own, guess }) => {
        const { excerpt } = recordings[example];
        const row = Math.min(excerpt.fileRow(own), excerpt.end - 1);
        return { recording: excerpt.series.name, row, time: timeAt(excerpt, row), guess };
      });
    const hasTimes = recordings.some(({ excerpt }) => isTimed(excerpt));
    const rows = [
      ["recording", "row", "time", "guess", "label"],
      ...moments.map(({ recording, row, time = "", guess }) => [recording, row, time, labelOf(guess), ""]),
    ];
    return {
      text: () => formatCsv(hasTimes ? rows : rows.map((cells) => cells.toSpliced(2, 1))),
      json: () => moments.map((moment) => ({ ...moment, label: null })),
    };
  },
};
