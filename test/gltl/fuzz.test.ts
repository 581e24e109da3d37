import fc from "fast-check";
import { FUZZERS } from "./fuzzers.ts";

describe("fuzzing", () => {
  for (const [name, fuzzer] of Object.entries(FUZZERS)) it(name, () => fc.assert(fuzzer, { seed: 1, numRuns: 500 }));
});
