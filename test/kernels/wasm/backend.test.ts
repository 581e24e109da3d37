import { wasm } from "../../../src/kernels/wasm/backend.ts";
import { kernelSuite } from "../suite.ts";

kernelSuite("WebAssembly", () => wasm);
