import { within } from "../../errors.ts";
import { placeOf } from "../../io/files.ts";
import type { Recording } from "../../io/recordings.ts";
import { formatCsv } from "../../io/table.ts";
import type { Model } from "../../learn/model.ts";
import type { Span } from "../../learn/signals/intervals.ts";
import type { Arguments, Command, Result } from "../command.ts";
import { LOG_FLAGS, openModel } from "../data.ts";
import { CLAIM_FLAGS, claimOf } from "../logic-flags.ts";
import { placeSpan, RATE_FLAG, spanColumns } from "../spans.ts";
import { rounded } from "../terminal.ts";

/** A stretch of a recording, the names that hold in it, and the numbers that a command adds. */
interface Labelled {
  readonly span: Span;
  readonly names: readonly string[];
  readonly numbers: readonly number[];
}

interface Labeller {
  /** The CSV columns of `numbers`, and their JSON. */
  readonly columns: readonly string[];
  toJson(numbers: readonly number[]): object;
  label(recording: Recording): Labelled[];
}

/** Enough for a float32, so that the rows of an exclusive group still sum to 1 for `check`. */
const DIGITS = 8;

function labelFiles(args: Arguments, labellerOf: (model: Model) => Labeller): Result {
  const rate = args.positive("rate");
  const { model, files } = openModel(args);
  const { columns, toJson, label } = labellerOf(model);
  const recordings = args.operands.slice(1).flatMap((path) => files.reader.all(path));
  const rows = recordings.flatMap((recording) =>
    within(placeOf(recording.name), () => label(recording)).map(({ span, names, numbers }) => ({
      recording: recording.name,
      span: placeSpan(span, recording, rate),
      names,
      numbers: numbers.map((number) => rounded(number, DIGITS)),
    })),
  );
  const { header, cells } = spanColumns(rows.some(({ span }) => span.startTime !== undefined));
  return {
    text: () =>
      formatCsv([
        ["recording", ...header, "label", ...columns],
        ...rows.map(({ recording, span, names, numbers }) => [
          recording,
          ...cells(span),
          names.join(" & "),
          ...numbers,
        ]),
      ]),
    json: () => rows.map(({ recording, span, names, numbers }) => ({ recording, ...span, names, ...toJson(numbers) })),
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
      label({ frames }) {
        const [{ data }, symbols, width] = [model.predict(frames), model.classify(frames), model.names.length];
        return model
          .spans(frames.shape[0])
          .map((span, t) => ({ span, names: symbols[t], numbers: [...data.subarray(t * width, (t + 1) * width)] }));
      },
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
      label: ({ frames }) =>
        model
          .align(frames, claim, { switchCost })
          .map((span) => ({ span, names: span.names, numbers: [rounded(span.confidence)] })),
    }));
  },
};
