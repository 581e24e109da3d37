/** Loads a model and runs it, without the compiler, the autodiff, the trainer or threads. Results are plain arrays. */
import type { Floats } from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import { Classifier } from "./learn/model/classifier.ts";
import { decodeModel } from "./learn/model/file.ts";
import { RuntimeModel } from "./learn/model/runtime-model.ts";

export type { ArrayInput, Floats } from "./arrays.ts";
export { type ErrorCode, TempogradError } from "./errors.ts";
export type { Interval, SegmentOptions, Span, Timing } from "./learn/model/intervals.ts";
export type { FrameOptions, RuntimeModel } from "./learn/model/runtime-model.ts";
export type { Stream, StreamOptions } from "./learn/model/stream.ts";

/** Opens the bytes from `model.save()`, if its network is a built-in one. */
export function loadModel(bytes: Uint8Array | ArrayBuffer): RuntimeModel {
  const { notes, ...predictor } = decodeModel<Pick<RuntimeModel, "metadata">>(bytes, (description, weights) => {
    if (description.architecture) return new Classifier(description, weights);
    const advice = 'Open it with loadModel(bytes, { network }) from "tempograd".';
    throw new TempogradError("bad-use", `This model has a network of your own, which needs the autodiff. ${advice}`);
  });
  return new RuntimeModel<Floats>(predictor, (data, shape) => ({ data, shape }), notes.metadata);
}
