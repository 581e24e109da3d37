import { within } from "../../errors.ts";
import { labelOf } from "../../io/annotations/entry.ts";
import { ANNOTATION_FORMATS, type AnnotationFormat, formatIntervals } from "../../io/annotations/export.ts";
import { elapsedAt } from "../../io/annotations/locate.ts";
import type { Excerpt } from "../../io/excerpt.ts";
import { extensionOf, placeOf } from "../../io/files.ts";
import { formatCsv } from "../../io/table.ts";
import { likeliestSymbols, probabilitiesOf } from "../../learn/model/symbols.ts";
import { designOf } from "../../learn/model.ts";
import type { Span } from "../../learn/public.ts";
import { type Command, type Result, usageError } from "../command.ts";
import { FILE_RATE_FLAG, ModelFiles } from "../data.ts";
import { FOLLOW_FLAGS, follow } from "../follow.ts";
import { CLAIM_FLAGS, claimOf } from "../logic-flags.ts";
import { FILE_FLAGS } from "../read-flags.ts";
import { isTimed, type Placed, placeSpan, spanColumns } from "../spans.ts";
import { rounded } from "../terminal.ts";

/** Spans of an excerpt, with the names that hold in each and a row of the numbers that a command adds. */
interface Labelling {
  readonly excerpt: Excerpt;
  spanAt(index: number): Span;
  readonly symbols: readonly (readonly string[])[];
  readonly numbers: ArrayLike<number>;
}

/** The CSV columns of a row of numbers, its JSON, and the text of a label. */
interface Columns {
  readonly names: readonly string[];
  toJson(numbers: readonly number[]): object;
  toLabel(names: readonly string[]): string;
}

interface Row {
  readonly excerpt: Excerpt;
  readonly span: Placed;
  readonly names: readonly string[];
  readonly numbers: number[];
}

/** Enough for the rows of an exclusive group to still sum to 1 for `check`. Nothing is rounded to 0. */
const DIGITS = 8;
/** Output comes in pieces of this many rows, since a day of frames would not fit one string. */
const PIECE = 1024;

function* piecesOf(labellings: readonly Labelling[], width: number): Generator<Row[]> {
  for (const { excerpt, spanAt, symbols, numbers } of labellings) {
    for (let first = 0; first < symbols.length; first += PIECE) {
      const rows: Row[] = [];
      for (let i = first; i < Math.min(first + PIECE, symbols.length); i++) {
        const own: number[] = [];
        for (let c = 0; c < width; c++) own.push(rounded(numbers[i * width + c], DIGITS));
        for (const span of placeSpan(spanAt(i), excerpt)) rows.push({ excerpt, span, names: symbols[i], numbers: own });
      }
      if (rows.length > 0) yield rows;
    }
  }
}

function tabulate(labellings: readonly Labelling[], { names: columns, toJson, toLabel }: Columns): Result {
  const { header, cells } = spanColumns(labellings.some(({ excerpt }) => isTimed(excerpt)));
  return {
    *text() {
      yield formatCsv([["recording", ...header, "label", ...columns]]);
      for (const rows of piecesOf(labellings, columns.length)) {
        yield formatCsv(
          rows.map((row) => [row.excerpt.series.name, ...cells(row.span), toLabel(row.names), ...row.numbers]),
        );
      }
    },
    *json() {
      for (const rows of piecesOf(labellings, columns.length)) {
        yield rows.map(({ excerpt, span, names, numbers }) => ({
          recording: excerpt.series.name,
          ...span,
          names,
          ...toJson(numbers),
        }));
      }
    },
  };
}

/** Annotation tools hold one recording in a file, and count seconds from its start. */
function annotationOf(labellings: readonly Labelling[], format: AnnotationFormat): string {
  const { series, rate: assumed } = labellings[0].excerpt;
  const rate = series.rate ?? assumed;
  const intervals = [...piecesOf(labellings, 0)].flat().map(({ span: { start, end }, names }) => {
    const [startTime, endTime] = [start, end].map(
      (row, i) => rate && rounded(elapsedAt(series, rate, row, i === 1), 12),
    );
    return { startTime, endTime, names };
  });
  return formatIntervals(intervals, format, series.name);
}

export const predict: Command = {
  summary: "Give each frame's label and probabilities, as CSV.",
  operands: ["MODEL", "FILE..."],
  flags: { ...FILE_RATE_FLAG, ...FILE_FLAGS },
  examples: ["model.safetensors monday.csv --out monday-frames.csv"],
  redirects: true,
  run(args, terminal) {
    const files = new ModelFiles(args);
    const { model } = files;
    const stretches = args.operands
      .slice(1)
      .flatMap((path) => files.recordings(path).flatMap((whole) => files.stretches(whole)));
    files.finish(terminal);
    const { vocabulary } = designOf(model);
    const labellings = stretches.map((excerpt) =>
      within(placeOf(excerpt.name), () => {
        // `classify` would run the network again, and make an array for each frame.
        const logits = model.logits(excerpt.frames).data as Float32Array;
        const { classes, said } = likeliestSymbols(vocabulary, logits);
        return {
          excerpt,
          spanAt: (frame: number) => ({ start: frame * model.stride, end: frame * model.stride + model.window }),
          symbols: Array.from(said, (index) => classes[index]),
          numbers: probabilitiesOf(vocabulary, logits),
        };
      }),
    );
    return tabulate(labellings, {
      names: model.names,
      toJson: (numbers) => ({ probabilities: Object.fromEntries(model.names.map((name, i) => [name, numbers[i]])) }),
      toLabel: (names) => names.join(" & "),
    });
  },
};

export const segment: Command = {
  summary: "Cut recordings into labelled intervals. Given a claim, the intervals meet it.",
  operands: ["MODEL", "FILE..."],
  flags: {
    ...CLAIM_FLAGS,
    ...FOLLOW_FLAGS,
    "switch-cost": ["X", "the log probability that a change of label must gain"],
    format: ["FORMAT", `csv (the default, unless --out is a TextGrid), ${ANNOTATION_FORMATS.join(", ")}`],
    ...FILE_RATE_FLAG,
    ...FILE_FLAGS,
  },
  examples: [
    "model.safetensors monday.csv",
    "model.safetensors - --max-delay 100",
    "model.safetensors walk.npy --rate 50 --satisfies 'phases(walk, sit)'",
    "model.safetensors song.wav --format audacity --out song.txt",
  ],
  redirects: true,
  async run(args, terminal) {
    const claim = claimOf(args);
    const switchCost = args.text("switch-cost") === "0" ? 0 : args.positive("switch-cost");
    const isGrid = extensionOf(args.text("out") ?? "") === ".textgrid";
    const format = args.choice("format", ["csv", ...ANNOTATION_FORMATS]) ?? (isGrid ? "textgrid" : "csv");
    const files = new ModelFiles(args);
    const { model } = files;
    const followed = await follow(args, terminal, files, switchCost);
    if (followed) return followed;
    const recordings = args.operands.slice(1).flatMap((path) => files.recordings(path));
    if (format !== "csv" && recordings.length > 1) {
      throw usageError(
        `That format holds one recording, and there are ${recordings.length}. Give one at a time, or use csv.`,
      );
    }
    // A claim is about the whole recording, so its stretches are aligned together.
    const excerpts = claim ? recordings : recordings.flatMap((whole) => files.stretches(whole));
    files.finish(terminal);
    const labellings = excerpts.map((excerpt) => {
      const spans = within(placeOf(excerpt.name), () =>
        claim
          ? model.align(excerpt.frames, claim, { switchCost, gaps: excerpt.gaps })
          : model.segment(excerpt.frames, { switchCost }),
      );
      return {
        excerpt,
        spanAt: (i: number) => spans[i],
        symbols: spans.map(({ names }) => names),
        numbers: spans.map((span) => rounded(span.confidence)),
      };
    });
    const table = tabulate(labellings, {
      names: ["confidence"],
      toJson: ([confidence]) => ({ confidence }),
      toLabel: labelOf,
    });
    const annotation = format === "csv" ? undefined : annotationOf(labellings, format);
    return annotation === undefined ? table : { ...table, text: () => annotation };
  },
};
