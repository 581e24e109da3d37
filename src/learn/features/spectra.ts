/** Log-mel spectra of windows of sound. Saved models depend on these exact numbers. */
import FFT from "fft.js";
import { type Dense, sizeOf } from "../../arrays.ts";
import { Cache } from "../../cache.ts";

const MOST_BANDS = 40;
/** Keeps the logarithm of digital silence finite. It is below the noise of 24-bit sound on a scale of ±1. */
export const POWER_FLOOR = 1e-14;

/** A triangle over the bins of a power spectrum, from bin `first`. */
export interface MelBand {
  readonly first: number;
  readonly weights: Float64Array;
}

/** The length of the Fourier transform for a window, which is padded with zeros. */
export function transformSize(window: number): number {
  return 2 ** Math.max(3, Math.ceil(Math.log2(window)));
}

export function hann(window: number): Float64Array {
  return Float64Array.from({ length: window }, (_, i) => Math.sin((Math.PI * (i + 0.5)) / window) ** 2);
}

/** Triangles evenly spaced on the mel scale up to half the rate, each at least a bin wide on either side. */
export function melBands(window: number, rate: number): MelBand[] {
  const bins = transformSize(window) / 2;
  const count = Math.min(MOST_BANDS, bins / 4);
  const top = Math.log1p(rate / 2 / 700);
  const binAt = (band: number): number => (700 * Math.expm1((top * band) / (count + 1)) * bins) / (rate / 2);
  return Array.from({ length: count }, (_, band) => {
    const centre = binAt(band + 1);
    const [left, right] = [Math.max(1, centre - binAt(band)), Math.max(1, binAt(band + 2) - centre)];
    const first = Math.max(0, Math.ceil(centre - left));
    const weights = Float64Array.from({ length: Math.min(bins, Math.floor(centre + right)) - first + 1 }, (_, i) =>
      Math.max(0, 1 - Math.max((centre - first - i) / left, (first + i - centre) / right)),
    );
    return { first, weights };
  });
}

function analyser(window: number, rate: number) {
  const size = transformSize(window);
  const [input, output, power] = [size, 2 * size, size / 2 + 1].map((length) => new Float64Array(length));
  return { taper: hann(window), bands: melBands(window, rate), fft: new FFT(size), input, output, power };
}

/** A stream asks for one window at a time, and the tables cost more than its transform. */
const analysers = /* @__PURE__ */ new Cache<string, ReturnType<typeof analyser>>(2 ** 16, ({ input }) => input.length);

/** [count, bands] for windows of `rows`. The channels' powers are averaged, and each window loses its mean. */
export function windowSpectra(rows: Dense, window: number, stride: number, count: number, rate: number): Dense {
  const channels = sizeOf(rows.shape.slice(1));
  const { taper, bands, fft, input, output, power } = analysers.get(`${window} ${rate}`, () => analyser(window, rate));
  const data = new Float32Array(count * bands.length);
  for (let t = 0; t < count; t++) {
    power.fill(0);
    for (let channel = 0; channel < channels; channel++) {
      let mean = 0;
      for (let i = 0; i < window; i++) {
        input[i] = rows.data[(t * stride + i) * channels + channel];
        mean += input[i] / window;
      }
      for (let i = 0; i < window; i++) input[i] = (input[i] - mean) * taper[i];
      fft.realTransform(output, input);
      for (let bin = 0; bin < power.length; bin++) power[bin] += output[2 * bin] ** 2 + output[2 * bin + 1] ** 2;
    }
    for (let band = 0; band < bands.length; band++) {
      const { first, weights } = bands[band];
      let total = 0;
      for (let i = 0; i < weights.length; i++) total += weights[i] * power[first + i];
      data[t * bands.length + band] = Math.log(total / channels + POWER_FLOOR);
    }
  }
  return { data, shape: [count, bands.length] };
}
