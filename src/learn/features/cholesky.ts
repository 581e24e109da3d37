/** A matrix as L Lᵀ, with L lower triangular. Both solvers overwrite their argument. */
export interface Factored {
  readonly logDeterminant: number;
  solve(b: Float64Array): Float64Array;
  /** Solves Lᵀ x = b. */
  backSubstitute(b: Float64Array): Float64Array;
}

/** Factors a positive definite matrix, given by its lower triangle, in place. */
export function cholesky(a: Float64Array, n: number): Factored {
  let logDeterminant = 0;
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = a[i * n + j];
      for (let k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i === j ? Math.sqrt(rest) : rest / a[j * n + j];
    }
    logDeterminant += 2 * Math.log(a[i * n + i]);
  }
  const backSubstitute = (b: Float64Array): Float64Array => {
    for (let i = n - 1; i >= 0; i--) {
      for (let k = i + 1; k < n; k++) b[i] -= a[k * n + i] * b[k];
      b[i] /= a[i * n + i];
    }
    return b;
  };
  const solve = (b: Float64Array): Float64Array => {
    for (let i = 0; i < n; i++) {
      for (let k = 0; k < i; k++) b[i] -= a[i * n + k] * b[k];
      b[i] /= a[i * n + i];
    }
    return backSubstitute(b);
  };
  return { logDeterminant, solve, backSubstitute };
}
