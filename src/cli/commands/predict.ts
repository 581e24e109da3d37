import { within } from "../../errors.ts";
import { placeOf } from "../../io/files.ts";
import type { Recording } from "../../io/recordings.ts";
import { formatCsv } from "../../io/table.ts";
import type { Model } from "../../learn/model.ts";
import type { Span } from "../../learn/signals/intervals.ts";
import type { Arguments, Command, Result } from "../command.ts";
import { LOG_FLAGS, openModel } from "../data.ts";
import { CLAIM_FLAGS, claimOf } from "../logic-flags.ts";
import { type Placed, placeSpan, RATE_FLAG, spanColumns } from "../spans.ts";
import { rounded } from "../terminal.ts";

/** Stretches of a recording, with the names that hold in each and a row of the numbers that a command adds. */
interface Labelling {
  readonly spans: readonly Span[];
  readonly symbols: readonly (readonly string[])[];
  readonly numbers: ArrayLike<number>;
}

interface Labeller {
  /** The CSV columns of a row of numbers, and its JSON. */
  readonly columns: readonly string[];
  toJson(numbers: readonly number[]): object;
  label(recording: Recording): Labelling;
}

interface Row {
  readonly recording: string;
  readonly span: Placed;
  readonly names: readonly string[];
  readonly numbers: number[];
}

/** Enough for the rows of an exclusive group to still sum to 1 for `check`. Nothing is rounded to 0. */
const DIGITS = 8;
/** Output comes in pieces of this many rows, since a day of frames would not fit one string. */
const PIECE = 1024;

function labelFiles(args: Arguments, labellerOf: (model: Model) => Labeller): Result {
  const rate = args.positive("rate");
  const { model, files } = openModel(args);
  const { columns, toJson, label } = labellerOf(model);
  const recordings = args.operands.slice(1).flatMap((path) => files.reader.all(path));
  const labellings = recordings.map((recording) => within(placeOf(recording.name), () => label(recording)));
  const { header, cells } = spanColumns(rate !== undefined || recordings.some(({ times }) => times));

  function* pieces(): Generator<Row[]> {
    for (const [i, { spans, symbols, numbers }] of labellings.entries()) {
      for (let first = 0; first < spans.length; first += PIECE) {
        yield spans.slice(first, first + PIECE).map((span, k) => ({
          recording: recordings[i].name,
          span: placeSpan(span, recordings[i], rate),
          names: symbols[first + k],
          numbers: columns.map((_, c) => rounded(numbers[(first + k) * columns.length + c], DIGITS)),
        }));
      }
    }
  }

  return {
    *text() {
      yield formatCsv([["recording", ...header, "label", ...columns]]);
      for (const rows of pieces()) {
        yield formatCsv(rows.map((row) => [row.recording, ...cells(row.span), row.names.join(" & "), ...row.numbers]));
      }
    },
    json: () =>
      [...pieces()]
        .flat()
        .map(({ recording, span, names, numbers }) => ({ recording, ...span, names, ...toJson(numbers) })),
  };
}

export const predict: Command = {
  summary: "Give each frame's label and probabilities, as CSV.",
  operands: ["MODEL", "FILE..."],
  flags: { ...LOG_FLAGS, ...RATE_FLAG },
  examples: ["model.safetensors monday.csv --out monday-frames.csv"],
  redirects: true,
  run: (args) =>
    labelFiles(args, (model) => ({
      columns: model.names,
      toJson: (numbers) => ({ probabilities: Object.fromEntries(model.names.map((name, i) => [name, numbers[i]])) }),
      label: ({ frames }) => ({
        spans: model.spans(frames.shape[0]),
        symbols: model.classify(frames),
        numbers: model.predict(frames).data,
      }),
    })),
};

export const segment: Command = {
  summary: "Cut recordings into labelled intervals, as CSV. Given a claim, the intervals meet it.",
  operands: ["MODEL", "FILE..."],
  flags: {
    ...CLAIM_FLAGS,
    "switch-cost": ["X", "the log probability that a change of label must gain"],
    ...LOG_FLAGS,
    ...RATE_FLAG,
  },
  examples: ["model.safetensors monday.csv", "model.safetensors walk.npy --rate 50 --satisfies 'phases(walk, sit)'"],
  redirects: true,
  run(args) {
    const claim = claimOf(args) ?? { satisfies: "true" };
    const switchCost = args.text("switch-cost") === "0" ? 0 : args.positive("switch-cost");
    return labelFiles(args, (model) => ({
      columns: ["confidence"],
      toJson: ([confidence]) => ({ confidence }),
      label({ frames }) {
        const spans = model.align(frames, claim, { switchCost });
        return {
          spans,
          symbols: spans.map(({ names }) => names),
          numbers: spans.map((span) => rounded(span.confidence)),
        };
      },
    }));
  },
};
