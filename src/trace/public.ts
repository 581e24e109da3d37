export { type ExplainOptions, type Explanation, explain } from "./explain.ts";
export { type Monitor, type MonitorOptions, monitor, type Reading } from "./monitor.ts";
export {
  type Pool,
  type SampleOptions,
  sampleTraces,
  sampleTrajectories,
  type Trajectory,
} from "./sample.ts";
