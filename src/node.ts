export type { StoredArray } from "./io/binary.ts";
export { writeAtomically } from "./io/files.ts";
export { readIdx } from "./io/idx.ts";
export { readNpy } from "./io/npy.ts";
export { readCsv } from "./io/table.ts";
