import { isManifestName } from "../../io/annotations/manifest.ts";
import { diagnose, type Model, type Report } from "../../learn/public.ts";
import type { Arguments, Command } from "../command.ts";
import { FRAME_FLAGS, ModelFiles, readTrainingFiles } from "../data.ts";
import { VOCABULARY_FLAGS } from "../logic-flags.ts";
import { checkOutputs } from "../outputs.ts";
import { MANIFEST_FLAGS } from "../read-flags.ts";
import type { Terminal } from "../terminal.ts";
import { describeReport, exitOf } from "../verdict.ts";

function diagnoseManifest(args: Arguments, terminal: Terminal): Promise<Report & Pick<Model, "plan">> {
  const { examples, options, reader } = readTrainingFiles(args, terminal);
  checkOutputs([args.text("out")], reader.paths);
  return diagnose(examples, options);
}

export const diagnoseCommand: Command = {
  summary: "Say whether a manifest's claims can teach, or repeat a trained model's verdict.",
  operands: ["MANIFEST|MODEL..."],
  flags: { ...VOCABULARY_FLAGS, ...FRAME_FLAGS, ...MANIFEST_FLAGS },
  examples: ["claims.csv --exclusive walk,sit,stand --window 100", "model.safetensors"],
  redirects: true,
  async run(args, terminal) {
    const [path, other] = args.operands;
    const model = other === undefined && !isManifestName(path) ? new ModelFiles(args).model : undefined;
    const report = model ? { ...model.report, plan: model.plan } : await diagnoseManifest(args, terminal);
    return { text: () => describeReport(report, report.plan), json: () => report, exit: exitOf(report) };
  },
};
