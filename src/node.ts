export type { StoredArray } from "./io/binary.ts";
export { writeAtomically } from "./io/files.ts";
export { readIdx } from "./io/idx.ts";
export { readNpy } from "./io/npy.ts";
export { type ReadOptions, type Recording, readManifest, readRecordings } from "./io/recordings.ts";
export { readCsv } from "./io/table.ts";
export { drawAutomaton } from "./report/automaton.ts";
export { htmlReport, type ReportOptions } from "./report/report.ts";
