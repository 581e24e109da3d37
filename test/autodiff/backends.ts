import { wasm } from "../../src/autodiff/index.ts";

/** Reads as a GPU does. */
export const delayed = {
  name: "delayed",
  open(options) {
    const device = wasm.open(options);
    return { ...device, read: async (array) => device.read(array) };
  },
};

/** Has none of the optional kernels, so ops take their composed forms. */
export const composed = {
  name: "composed",
  open(options) {
    const device = wasm.open(options);
    return { ...device, kernels: { ...device.kernels, sharedMatrixChain: undefined } };
  },
};
