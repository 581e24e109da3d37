export { toDot, toMermaid } from "./graph-text.ts";
export type { LimitOptions, Limits } from "./limits.ts";
export type { ClaimKind } from "./lower.ts";
export type { Pfsa, PfsaEdge, PfsaJson } from "./pfsa.ts";
export type { Group, Vocabulary } from "./vocabulary.ts";
