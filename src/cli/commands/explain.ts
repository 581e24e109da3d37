import { within } from "../../errors.ts";
import type { Claim } from "../../gltl/claim.ts";
import { isManifestName } from "../../io/annotations/manifest.ts";
import { claimedExample, claimedExcerpts } from "../../io/dataset.ts";
import type { Excerpt } from "../../io/excerpt.ts";
import { placeOf } from "../../io/files.ts";
import { worstFirst } from "../../learn/evaluate.ts";
import { htmlReport } from "../../report/report.ts";
import { show, suggest } from "../../text.ts";
import { type Arguments, type Command, usageError } from "../command.ts";
import { FILE_RATE_FLAG, ModelFiles } from "../data.ts";
import { CLAIM_FLAGS, claimOf } from "../logic-flags.ts";
import { checkOutputs, inputsOf, Output } from "../outputs.ts";
import { MANIFEST_FLAGS } from "../read-flags.ts";
import { isTimed, placeSpan, spanColumns } from "../spans.ts";
import { formatTable, rounded } from "../terminal.ts";

interface Claimed {
  readonly place: string;
  readonly claim: Claim;
  readonly excerpt: Excerpt;
}

/** A recording is called by its whole name, its trajectory, or its name without the folders. */
function indexOf(listed: readonly Claimed[], wanted: string): number {
  const names = listed.map(({ excerpt }) => excerpt.name);
  const index = [
    names.indexOf(wanted),
    listed.findIndex(({ excerpt }) => excerpt.series.id === wanted),
    names.findIndex((name) => name.replace(/.*[\\/]/, "") === wanted),
  ].find((found) => found >= 0);
  if (index !== undefined) return index;
  throw usageError(`No recording with a claim is called ${show(wanted)}. ${suggest(wanted, names)}`);
}

/** With a claim on the command line the file holds recordings, and without one it is a manifest. */
function claimedRecordings(args: Arguments, files: ModelFiles): Claimed[] {
  const [claim, path] = [claimOf(args), args.operands[1]];
  if (claim) return files.recordings(path).map((excerpt) => ({ place: placeOf(path), claim, excerpt }));
  const listed = isManifestName(path) ? files.manifests([path]).flatMap(claimedExcerpts) : [];
  if (listed.length > 0) return listed;
  throw usageError("The claim is missing. Give --satisfies, --violates or --completes, or a manifest.");
}

export const explainCommand: Command = {
  summary: "Follow a recording through its claim's automaton, and write an HTML report.",
  operands: ["MODEL", "FILE"],
  flags: {
    ...CLAIM_FLAGS,
    example: ["NAME", "the recording to follow, where FILE has several (default: the worst fit)"],
    report: ["FILE", "where to write the page (default explanation.html, numbered if that exists)"],
    ...FILE_RATE_FLAG,
    ...MANIFEST_FLAGS,
  },
  examples: [
    "model.safetensors monday.csv --satisfies 'phases(walk, sit)'",
    "model.safetensors claims.csv --example monday.csv --report monday.html",
  ],
  async run(args, terminal) {
    const [wanted, named, path] = [args.text("example"), args.text("report"), args.operands[1]];
    const page = new Output(named ?? "explanation.html", named !== undefined);
    checkOutputs([named], inputsOf(args));
    const files = new ModelFiles(args);
    const { model } = files;
    const listed = claimedRecordings(args, files);
    files.finish(terminal, named);

    const examples = listed.map(claimedExample);
    const fits = worstFirst((await model.evaluate(examples)).claims);
    const follow = wanted === undefined ? undefined : indexOf(listed, wanted);
    const { index, logP, logChance } = fits.find((fit) => fit.index === follow) ?? fits[0];
    const { excerpt, claim: followed, place } = listed[index];
    const intervals = within(place, () => model.align(excerpt.frames, followed, { gaps: excerpt.gaps })).flatMap(
      ({ names, confidence, ...span }) =>
        placeSpan(span, excerpt).map((placed) => ({ ...placed, names, confidence: rounded(confidence) })),
    );
    page.write(await htmlReport(model, examples, { title: `${args.operands[0]} on ${path}`, follow }));
    terminal.note(`Saved ${placeOf(page.path)}.`);

    const { header, cells } = spanColumns(isTimed(excerpt));
    const rows = intervals.map((interval) => [...cells(interval), interval.names.join(" & "), interval.confidence]);
    const fit = `${placeOf(excerpt.name)} meets its claim with log P ${rounded(logP)}, against ${rounded(logChance)} by chance.`;
    return {
      text: () => `${fit}\n\n${formatTable([[...header, "label", "confidence"], ...rows])}`,
      json: () => ({ recording: excerpt.name, claim: followed, logP, logChance, intervals, report: page.path }),
    };
  },
};
