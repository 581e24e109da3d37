export type { Claim } from "./claim.ts";
export { compile } from "./compile.ts";
export type { Formula } from "./formula.ts";
export { parse } from "./parse.ts";
