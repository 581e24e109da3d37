/** Loads a model and runs it, without the compiler, the autodiff or the trainer. */
import { TempogradError } from "./errors.ts";
import { Classifier } from "./learn/model/classifier.ts";
import { decodeModel } from "./learn/model/file.ts";
import { RuntimeModel } from "./learn/model/runtime-model.ts";
import { checkInteger, checkKeys } from "./options.ts";

export { type ArrayInput, type ArrayOutput, usePlainArrays } from "./arrays.ts";
export { type ErrorCode, TempogradError } from "./errors.ts";
export type { Interval, SegmentOptions, Span, Timing } from "./learn/model/intervals.ts";
export type { FrameOptions, RuntimeModel } from "./learn/model/runtime-model.ts";
export type { Stream, StreamOptions } from "./learn/model/stream.ts";

export interface LoadOptions {
  /** The most threads that the model uses, where they pay. Default: one for each core, up to 8. */
  readonly threads?: number;
}

/** Opens the bytes from `model.save()`, if its network is a built-in one. */
export function loadModel(bytes: Uint8Array | ArrayBuffer, options: LoadOptions = {}): RuntimeModel {
  checkKeys("loadModel", options, ["threads"]);
  const threads = options.threads === undefined ? undefined : checkInteger("threads", options.threads);
  const { notes, ...predictor } = decodeModel<Pick<RuntimeModel, "metadata">>(bytes, (description, weights) => {
    if (description.architecture) return new Classifier(description, weights, threads);
    const advice = 'Open it with loadModel(bytes, { network }) from "tempograd".';
    throw new TempogradError("bad-use", `This model has a network of your own, which needs the autodiff. ${advice}`);
  });
  return new RuntimeModel(predictor, notes.metadata);
}
