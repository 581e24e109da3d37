/** Intervals in the forms that annotation tools open. Each is read back as labels. */
import { basename } from "node:path";
import { TempogradError } from "../../errors.ts";
import { checkChoice } from "../../options.ts";
import { formatCsv } from "../table.ts";
import { labelOf, type TimedLabel } from "./entry.ts";
import { formatTextGrid } from "./textgrid.ts";

type Writer = (labels: readonly TimedLabel[], file: string) => string;
type Cells = (
  start: string,
  end: string,
  label: string,
  context: { index: number; file: string },
) => (string | number)[];

function table(header: string[] | undefined, cellsOf: Cells, delimiter = "\t"): Writer {
  return (labels, file) => {
    const rows = labels.map(({ startTime, endTime, names }, index) =>
      cellsOf(startTime.toFixed(6), endTime.toFixed(6), labelOf(names), { index, file }),
    );
    return formatCsv(header ? [header, ...rows] : rows, delimiter);
  };
}

const lengthOf = (start: string, end: string): string => (Number(end) - Number(start)).toFixed(6);

const WRITERS = {
  audacity: table(undefined, (start, end, label) => [start, end, label]),
  textgrid: formatTextGrid,
  raven: table(
    ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Annotation"],
    (start, end, label, { index }) => [index + 1, "Spectrogram 1", 1, start, end, 0, 0, label],
  ),
  boris: table(
    [
      "Observation id",
      "Media file name",
      "Subject",
      "Behavior",
      "Behavior type",
      "Start (s)",
      "Stop (s)",
      "Duration (s)",
    ],
    (start, end, label, { file }) => [file, file, "No focal subject", label, "STATE", start, end, lengthOf(start, end)],
    ",",
  ),
  elan: table(undefined, (start, end, label) => ["label", "", start, end, lengthOf(start, end), label]),
} satisfies Record<string, Writer>;

export type AnnotationFormat = keyof typeof WRITERS;
export const ANNOTATION_FORMATS = Object.keys(WRITERS) as AnnotationFormat[];

/** One recording's intervals, in order, as the text of a file. Only BORIS names the `recording`. */
export function formatIntervals(
  intervals: readonly (Partial<TimedLabel> & Pick<TimedLabel, "names">)[],
  format: AnnotationFormat,
  recording = "",
): string {
  if (!intervals.every(({ startTime, endTime }) => Number.isFinite(startTime) && Number.isFinite(endTime))) {
    throw new TempogradError("bad-value", "The intervals have no times.", { advice: "Give the recording's `rate`." });
  }
  return WRITERS[checkChoice("format", format, ANNOTATION_FORMATS)](intervals as TimedLabel[], basename(recording));
}
