import { within } from "../../errors.ts";
import { placeOf, readBytes } from "../../io/files.ts";
import { writeAtomically } from "../../io/write.ts";
import { toOnnx } from "../../onnx/index.ts";
import { loadModel } from "../../runtime.ts";
import type { Command } from "../command.ts";
import { checkOutputs, inputsOf, outputPath } from "../outputs.ts";

export const exportCommand: Command = {
  summary: "Write a model as one ONNX graph, from raw rows to probabilities.",
  operands: ["MODEL"],
  flags: { out: ["FILE", "where to write it (default: the model's name, with .onnx)"] },
  examples: ["model.safetensors --out model.onnx"],
  run(args) {
    const [path] = args.operands;
    const out = outputPath(args, path.replace(/(\.safetensors)?$/, ".onnx"));
    checkOutputs([out], inputsOf(args));
    const bytes = readBytes(path);
    const model = within(placeOf(path), () => loadModel(bytes));
    writeAtomically(out, toOnnx(model));
    const { featureShape, rate, names, metadata } = model;
    const { features } = (metadata.files ?? {}) as { features?: unknown };
    const columns = Array.isArray(features) ? ` (${features.join(", ")})` : "";
    const input = `[${["T", ...featureShape].join(", ")}]${columns}${rate ? ` at ${rate} Hz` : ""}`;
    return {
      text: () => `Saved ${placeOf(out)}. It takes rows ${input}, and gives probabilities of ${names.join(", ")}.`,
      json: () => ({ file: out, featureShape, features, rate, names }),
    };
  },
};
