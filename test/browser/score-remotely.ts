import ndarray from "ndarray";

/** A `score` that runs elsewhere. Only the gradient's own fields survive the way back, so it is rebuilt. */
export function scoreRemotely(call) {
  return async (options) => {
    const { logP, gradient } = await call(options);
    return { logP, gradient: gradient && ndarray(gradient.data, gradient.shape) };
  };
}
