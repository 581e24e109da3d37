export type { LimitOptions, Limits } from "./limits.ts";
export type { ClaimKind } from "./lower.ts";
export type { Pfsa } from "./pfsa.ts";
export type { Group, Vocabulary } from "./vocabulary.ts";
