import { reference } from "../../src/kernels/reference/backend.ts";
import { score } from "../../src/score.ts";
import { describeConformance } from "./suite.ts";

describeConformance("WebAssembly", score);
describeConformance("the reference", (options) => score({ ...options, backend: reference }));
