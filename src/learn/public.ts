export { diagnose } from "./diagnosis/before.ts";
export {
  type ExampleFit,
  type Finding,
  type FindingCode,
  formatReport,
  type Report,
  UndeterminedError,
} from "./diagnosis/report.ts";
export type { ClaimEvaluation, Evaluation, LabelEvaluation } from "./evaluate.ts";
export type { Example, Examples } from "./examples.ts";
export type { Labels } from "./labels.ts";
export { learn } from "./learn.ts";
export { type LoadOptions, loadModel, type Model } from "./model.ts";
export type { LearnOptions, Progress } from "./options.ts";
export type { Epoch } from "./schedule.ts";
export type { Interval, SegmentOptions, Span, Timing } from "./signals/intervals.ts";
