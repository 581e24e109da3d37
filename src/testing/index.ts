export { type FormulaOptions, formulas, type LengthOptions, logits, traces, vocabularies } from "./arbitraries.ts";
export { evaluateDirectly } from "./evaluate.ts";
export { type LawCase, type LawOptions, laws } from "./laws.ts";
