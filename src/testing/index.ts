export {
  type FormulaOptions,
  formulas,
  type LengthOptions,
  logits,
  patterns,
  traces,
  vocabularies,
} from "./arbitraries.ts";
export { evaluateDirectly } from "./evaluate.ts";
export { type LawCase, type LawOptions, laws } from "./laws.ts";
