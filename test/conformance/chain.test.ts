import { floats } from "../../src/arrays.ts";
import { referenceChain } from "../../src/kernels/reference/chain.ts";
import { score } from "../../src/score.ts";
import { readScoreOptions, scoreResult } from "../../src/score-request.ts";
import { describeConformance } from "./suite.ts";

describeConformance("WebAssembly", score);
describeConformance("the reference", (options) => {
  const request = readScoreOptions(options);
  const logP = floats(request.precision, request.batch.lengths.length);
  const gradient = floats(request.precision, request.rows.length);
  referenceChain(request.batch, request.rows, logP, gradient);
  return scoreResult(request, logP, gradient);
});
