export { type Choice, formatPlan, type Plan } from "./choices.ts";
export type { Example, Examples } from "./data/examples.ts";
export type { LabelledInterval, Labels } from "./data/labels.ts";
export type { StatementInput as Statement } from "./data/statements.ts";
export type { ClaimEvaluation, ClaimFit, Evaluation, LabelEvaluation } from "./evaluate.ts";
export { diagnose, learn, UndeterminedError } from "./learn.ts";
export type { FrameNetwork } from "./model/design.ts";
export type { Interval, SegmentOptions, Span, Timing } from "./model/intervals.ts";
export type { FrameOptions } from "./model/runtime-model.ts";
export type { Stream, StreamOptions } from "./model/stream.ts";
export { type LoadOptions, loadModel, type Model } from "./model.ts";
export { type ObjectiveOptions, objective } from "./objective.ts";
export type { LearnOptions, Progress, Stage } from "./options.ts";
export type { Question } from "./questions.ts";
export {
  type Accuracy,
  type Check,
  type Estimate,
  type ExampleFit,
  type Finding,
  type FindingCode,
  formatReport,
  type Report,
} from "./report.ts";
export type { Epoch } from "./train/schedule.ts";
