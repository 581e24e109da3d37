export { type ArrayInput, type ArrayOutput, type Precision, usePlainArrays } from "./arrays.ts";
export * from "./automata/public.ts";
export * from "./check.ts";
export { type ErrorCode, TempogradError } from "./errors.ts";
export * from "./gltl/public.ts";
export * from "./learn/public.ts";
export * from "./score.ts";
export * from "./trace/public.ts";
export * from "./watch.ts";
