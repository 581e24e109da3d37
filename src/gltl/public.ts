export * from "./build.ts";
export type { Claim } from "./claim.ts";
export { compile, type Subject } from "./compile.ts";
export { definePfsa, type EdgeDefinition, loadPfsa, type PfsaDefinition } from "./define.ts";
export type { CompileOptions } from "./durations.ts";
export type { Formula } from "./formula.ts";
export { parse } from "./parse.ts";
