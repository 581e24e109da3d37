import { type Dense, showShape, toDense } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { type ClaimFit, worstFirst } from "../learn/evaluate.ts";
import type { Model } from "../learn/model.ts";
import type { Example } from "../learn/public.ts";
import { showShare } from "../learn/report.ts";
import { checkKeys } from "../options.ts";
import { drawChart, type Series } from "./chart.ts";
import { claimText, drawExample, ifDrawable, partOf, statementsOf } from "./example.ts";
import { cutFrame, drawFrames } from "./frames.ts";
import { page, paragraph, section, table } from "./html.ts";
import { type Content, element } from "./markup.ts";
import { shorten } from "./svg.ts";
import { drawTrajectory } from "./trajectory.ts";

export interface ReportOptions {
  readonly title?: string;
  /** The index of the example to follow. Default: one of typical fit, and the worst. */
  readonly follow?: number;
}

interface Sighting {
  readonly name: string;
  readonly probability: number;
  readonly start: number;
  readonly rows: Dense;
}

const FRAMES_SHOWN = 8;
const WORST_SHOWN = 10;
const MOST_NAMES = 50;
const LONGEST_CLAIM = 300;

async function framesOf({ frames }: Example): Promise<Dense> {
  return toDense(typeof frames === "function" ? await frames() : frames, "frames");
}

function nameOf(examples: readonly Example[], index: number): string {
  return examples[index].name ?? `example ${index}`;
}

function summary({ vocabulary, featureShape, window, stride }: Model, count: number): Content {
  const groups = vocabulary.flatMap(Object.entries).map(([kind, names]) => `${kind}: ${names.join(", ")}`);
  const framing = window > 1 ? `, in windows of ${window} rows that start every ${stride}` : "";
  return paragraph(
    `Vocabulary ${groups.join("; ")}. Examples: ${count}. Rows of shape ${showShape(featureShape)}${framing}.`,
  );
}

function diagnosis({ report: { verdict, findings, checks, shares } }: Model): Content {
  const box = (kind: string, title: string, ...content: Content[]): Content =>
    element("div", { class: `finding ${kind}` }, element("strong", {}, title), " ", content);
  const caveat = verdict === "unchecked" && "Nothing was found against the model, but no labels confirm it.";
  const held = shares.slice(0, MOST_NAMES).map(({ name, share }) => `${name} ${showShare(share)}`);
  return section(
    "Diagnosis",
    box(verdict, `Verdict after training: ${verdict}.`, caveat),
    findings.map(({ severity, message, cure }) => box(severity, `${severity}:`, message, element("div", {}, cure))),
    checks.map(({ name, result, message }) => paragraph(element("strong", {}, `${name}, ${result}:`), " ", message)),
    held.length > 0 && paragraph(`Share of the training frames: ${held.join(", ")}.`),
  );
}

function learningCurve({ history }: Model): Content {
  const x = history.map(({ epoch }) => epoch);
  const series: Series[] = [{ name: "training", x, y: history.map(({ loss }) => loss) }];
  const held = history.flatMap(({ validationLoss }) => validationLoss ?? []);
  if (held.length > 0) series.push({ name: "validation", x, y: held });
  const chart = drawChart({ x: { label: "epoch" }, y: { label: "loss" }, series, width: 590, height: 200 });
  return section("Learning curve", chart);
}

/** For each proposition, its surest frames. An example gives no more than its share, as neighbours look alike. */
async function surestFrames(model: Model, examples: readonly Example[]): Promise<Content> {
  const { names } = model;
  const best = names.slice(0, MOST_NAMES).map((): Sighting[] => []);
  const share = Math.ceil(FRAMES_SHOWN / examples.length);
  for (const [index, example] of examples.entries()) {
    const frames = await framesOf(example);
    const spans = model.spans(frames.shape[0]);
    const { data } = model.predict(frames);
    for (const [column, sightings] of best.entries()) {
      const at = (frame: number): number => data[frame * names.length + column];
      const holding = [...spans.keys()].filter(
        (frame) => at(frame) > (sightings[FRAMES_SHOWN - 1]?.probability ?? 0.5),
      );
      for (const frame of holding.sort((a, b) => at(b) - at(a)).slice(0, share)) {
        const { start, end } = spans[frame];
        const rows = cutFrame(frames, start, end);
        sightings.push({ name: nameOf(examples, index), probability: at(frame), start, rows });
      }
      sightings.sort((a, b) => b.probability - a.probability).splice(FRAMES_SHOWN);
    }
  }
  const shown = best.flat();
  const drawings = drawFrames(shown.map(({ rows }) => rows));
  const figure = (sighting: Sighting): Content => {
    const { name, probability, start } = sighting;
    const lines = [`${probability.toFixed(3)} at row ${start}`, name.replace(/^.+(.{30})$/su, "…$1")];
    const caption = lines.map((line) => element("div", {}, line));
    return element("figure", { title: name }, drawings[shown.indexOf(sighting)], element("figcaption", {}, caption));
  };
  const galleries = best.map((sightings, column) => [
    element("h3", {}, names[column]),
    element("div", { class: "frames" }, sightings.length > 0 ? sightings.map(figure) : "It holds in no frame."),
  ]);
  const rest = names.length > MOST_NAMES && paragraph(`These are the first ${MOST_NAMES} propositions.`);
  return section("Most confident frames", galleries, rest);
}

function worstFits(examples: readonly Example[], fits: readonly ClaimFit[]): Content {
  const rows = fits.slice(0, WORST_SHOWN).map(({ index, logP, logChance }) => {
    const claim = shorten(statementsOf(examples[index]).map(claimText).join("; "), LONGEST_CLAIM);
    return [nameOf(examples, index), element("code", {}, claim), logP, logChance];
  });
  const advice = paragraph(
    "These gain the least over chance, frame for frame. A claim that fits worse than chance is likely to be wrong.",
  );
  return section("Worst-fitting examples", advice, table(["Example", "Claim", "log P", "By chance"], rows));
}

/** One self-contained HTML page that shows what a model makes of some examples, and how its training went. */
export async function htmlReport(
  model: Model,
  examples: readonly Example[],
  options: ReportOptions = {},
): Promise<string> {
  checkKeys("htmlReport", options, ["title", "follow"]);
  const { title = "tempograd report", follow } = options;
  const fits = worstFirst((await model.evaluate(examples)).claims);
  if (follow !== undefined && !fits.some(({ index }) => index === follow)) {
    throw new TempogradError("bad-option", `follow must be the index of an example that has a claim, not ${follow}.`);
  }
  const followed = new Map<number, string>();
  if (follow !== undefined || fits.length === 1) followed.set(follow ?? fits[0].index, "Trajectory");
  else if (fits.length > 1)
    followed.set(fits[fits.length >> 1].index, "A typical fit").set(fits[0].index, "The worst fit");
  else followed.set(0, "Trajectory");
  const [timelines, trajectories]: Content[][] = [[], []];
  for (const [index, role] of followed) {
    const [example, title] = [examples[index], `${role}: ${nameOf(examples, index)}`];
    const frames = await framesOf(example);
    const drawing = element("div", { class: "timeline" }, drawExample(model, example, frames));
    timelines.push(element("figure", {}, element("figcaption", {}, title), drawing));
    const part = statementsOf(example)
      .slice(0, 1)
      .map((statement) => partOf(model, frames, statement))[0];
    const charts = part && ifDrawable(() => drawTrajectory(model, part.rows, part.claim));
    if (charts) trajectories.push(section(title, charts));
  }
  return page(
    title,
    summary(model, examples.length),
    diagnosis(model),
    section("Timelines", timelines),
    learningCurve(model),
    await surestFrames(model, examples),
    fits.length > 1 && worstFits(examples, fits),
    trajectories,
  );
}
