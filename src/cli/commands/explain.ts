import { within } from "../../errors.ts";
import type { Claim } from "../../gltl/claim.ts";
import { placeOf, writeAtomically } from "../../io/files.ts";
import { isManifestName } from "../../io/manifest.ts";
import { type Listed, toExamples } from "../../io/recordings.ts";
import type { Model } from "../../learn/model.ts";
import { worstFirst } from "../../report/fits.ts";
import { htmlReport } from "../../report/report.ts";
import { show, suggest } from "../../text.ts";
import { type Arguments, type Command, usageError } from "../command.ts";
import { type Files, MANIFEST_FLAGS, openModel } from "../data.ts";
import { CLAIM_FLAGS, claimOf } from "../logic-flags.ts";
import { checkOutputs } from "../outputs.ts";
import { placeSpan, RATE_FLAG, spanColumns } from "../spans.ts";
import { formatTable, rounded } from "../terminal.ts";

/** A recording is called by its whole name, its trajectory, or its name without the folders. */
function indexOf(listed: readonly Listed[], wanted: string): number {
  const names = listed.map(({ recording }) => recording.name);
  const index = [
    names.indexOf(wanted),
    listed.findIndex(({ recording }) => recording.id === wanted),
    names.findIndex((name) => name.replace(/.*[\\/]/, "") === wanted),
  ].find((found) => found >= 0);
  if (index !== undefined) return index;
  throw usageError(`No recording with a claim is called ${show(wanted)}. ${suggest(wanted, names)}`);
}

/** With a claim on the command line the file holds recordings, and without one it is a manifest. */
function claimedRecordings(args: Arguments, model: Model, files: Files): Listed[] {
  const [claim, path] = [claimOf(args), args.operands[1]];
  if (claim) return files.reader.all(path).map((recording) => ({ place: placeOf(path), claim, recording }));
  const listed = isManifestName(path) ? files.manifest(path, model.vocabulary).filter((entry) => entry.claim) : [];
  if (listed.length > 0) return listed;
  throw usageError("The claim is missing. Give --satisfies, --violates or --completes, or a manifest.");
}

export const explainCommand: Command = {
  summary: "Follow a recording through its claim's automaton, and write an HTML report.",
  operands: ["MODEL", "FILE"],
  flags: {
    ...CLAIM_FLAGS,
    example: ["NAME", "the recording to follow, where FILE has several (default: the worst fit)"],
    report: ["FILE", "where to write the page (default explanation.html)"],
    ...MANIFEST_FLAGS,
    ...RATE_FLAG,
  },
  examples: [
    "model.safetensors monday.csv --satisfies 'phases(walk, sit)'",
    "model.safetensors claims.csv --example monday.csv --report monday.html",
  ],
  async run(args, terminal) {
    const [wanted, rate, path] = [args.text("example"), args.positive("rate"), args.operands[1]];
    const page = args.text("report") ?? "explanation.html";
    checkOutputs([page], args.operands);
    const { model, files } = openModel(args);
    const listed = claimedRecordings(args, model, files);
    checkOutputs([page], files.reader.paths);

    const examples = toExamples(listed);
    const fits = worstFirst((await model.evaluate(examples)).claims);
    const follow = wanted === undefined ? undefined : indexOf(listed, wanted);
    const { index, logP, logChance } = fits.find((fit) => fit.index === follow) ?? fits[0];
    const { recording, claim: followed, place } = listed[index];
    const intervals = within(place, () => model.align(recording.frames, followed as Claim)).map(
      ({ names, confidence, ...span }) => ({
        ...placeSpan(span, recording, rate),
        names,
        confidence: rounded(confidence),
      }),
    );
    writeAtomically(page, await htmlReport(model, examples, { title: `${args.operands[0]} on ${path}`, follow }));
    terminal.note(`Saved ${placeOf(page)}.`);

    const { header, cells } = spanColumns(intervals[0].startTime !== undefined);
    const rows = intervals.map((interval) => [...cells(interval), interval.names.join(" & "), interval.confidence]);
    const fit = `${placeOf(recording.name)} meets its claim with log P ${rounded(logP)}, against ${rounded(logChance)} by chance.`;
    return {
      text: () => `${fit}\n\n${formatTable([[...header, "label", "confidence"], ...rows])}`,
      json: () => ({ recording: recording.name, claim: followed, logP, logChance, intervals, report: page }),
    };
  },
};
