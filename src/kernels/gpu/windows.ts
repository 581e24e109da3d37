/** Convolution and pooling. Work splits between images, channels and filters, never within one channel's pixels. */
import type { Convolution, Epilogue, Windows } from "../backend.ts";
import { finishing, reduceTerms } from "./reductions.ts";
import { coordinates } from "./source.ts";
import { split } from "./split.ts";
import type { Extents, GpuArray, Storage } from "./storage.ts";

const INPUT = ["batch", "inputs", "channels"] as const;
const WEIGHTS = ["taps", "channels", "filters"] as const;
const OUTPUT = ["batch", "outputs", "filters"] as const;
const POOLED = ["batch", "outputs", "channels"] as const;
const WHOLE = ["inputs", "taps", "outputs"] as const;

/**
 * In kernels, (y, x) is a pixel of the input, (row, column) one of the output, and (down, across) a tap of the window.
 * `pixel`, `place` and `tap` are their flat indices, the first two counted over the whole batch.
 */
const INDICES = `const pixel = (image * height + y) * width + x;
  const place = (image * outputHeight + row) * outputWidth + column;
  const tap = down * windowWidth + across;`;

/** Runs `statements` for the pixel under a tap of a window, unless that is padding. */
function underTap(statements: string): string {
  return `const y = row * strideDown - paddingTop + down;
    const x = column * strideAcross - paddingLeft + across;
    if (y >= 0 && y < height && x >= 0 && x < width) { ${INDICES} ${statements} }`;
}

const TAP_K = coordinates("k", ["down", "across"], ["windowWidth"]);

/** Runs `statements` for the k-th of the windows that may cover a pixel, counted back from the last, if it does. */
function overPixel(statements: string): string {
  return `${coordinates("k", ["rowsBack", "columnsBack"], ["coversAcross"])}
    const row = quotient(y + paddingTop, strideDown) - rowsBack;
    const column = quotient(x + paddingLeft, strideAcross) - columnsBack;
    const down = y + paddingTop - row * strideDown;
    const across = x + paddingLeft - column * strideAcross;
    if (row >= 0 && row < outputHeight && down < windowHeight &&
        column >= 0 && column < outputWidth && across < windowWidth) {
      ${INDICES} ${statements}
    }`;
}

interface Geometry {
  readonly sizes: Record<"batch" | "inputs" | "taps" | "outputs" | "channels" | "filters", number>;
  readonly values: Record<string, number>;
  /** How many windows can cover a pixel. */
  readonly covers: number;
  readonly inputExtents: (image: number, channel: number) => Extents;
  readonly outputExtents: (image: number, channel: number) => Extents;
}

function geometry({ batch, rows, columns, channels, filters = 1 }: Windows & { filters?: number }): Geometry {
  const coversAcross = Math.ceil(columns.window / columns.stride);
  const [inputs, outputs] = [rows.input * columns.input, rows.output * columns.output];
  return {
    sizes: { batch, inputs, taps: rows.window * columns.window, outputs, channels, filters },
    values: {
      ...{ height: rows.input, outputHeight: rows.output, windowHeight: rows.window },
      ...{ width: columns.input, outputWidth: columns.output, windowWidth: columns.window },
      ...{
        strideDown: rows.stride,
        paddingTop: rows.padding,
        strideAcross: columns.stride,
        paddingLeft: columns.padding,
      },
      coversAcross,
    },
    covers: Math.ceil(rows.window / rows.stride) * coversAcross,
    inputExtents: (image, channel) => ({ image, y: rows.input, x: columns.input, channel }),
    outputExtents: (image, channel) => ({ image, row: rows.output, column: columns.output, channel }),
  };
}

export function convolve(
  storage: Storage,
  x: GpuArray,
  weights: GpuArray,
  shape: Convolution,
  epilogue?: Epilogue<GpuArray>,
): GpuArray {
  const { sizes, values, outputExtents } = geometry(shape);
  const operands = [[x, INPUT] as const, [weights, WEIGHTS] as const];
  const work = { sizes, operands, output: OUTPUT, whole: WHOLE, most: { channels: storage.limits.loop } };
  const products = `for (let c = 0; c < depth; c++) {
    term += images[pixel * depth + c] * weights[(tap * depth + c) * channelCount + channel];
  }`;
  return finishing(storage, epilogue, (fusedAt) =>
    split(storage, work, ({ batch, taps, channels, filters }, [images, weights], starts) =>
      reduceTerms(storage, {
        op: "sum",
        extents: outputExtents(batch, filters),
        values: { ...values, images, weights, depth: channels },
        terms: taps,
        rounds: channels,
        term: TAP_K + underTap(products),
        epilogue: fusedAt(starts),
      }),
    ),
  );
}

export function convolveInputGradient(
  storage: Storage,
  upstream: GpuArray,
  weights: GpuArray,
  shape: Convolution,
): GpuArray {
  const { sizes, values, covers, inputExtents } = geometry(shape);
  const operands = [[upstream, OUTPUT] as const, [weights, WEIGHTS] as const];
  const work = { sizes, operands, output: INPUT, whole: WHOLE, most: { filters: storage.limits.loop } };
  return split(storage, work, ({ batch, channels, filters }, [upstream, weights]) =>
    reduceTerms(storage, {
      op: "sum",
      extents: inputExtents(batch, channels),
      values: { ...values, upstream, weights, filters },
      terms: covers,
      rounds: filters,
      term: overPixel(`for (let f = 0; f < filters; f++) {
        term += upstream[place * filters + f] * weights[(tap * channelCount + channel) * filters + f];
      }`),
    }),
  );
}

export function convolveWeightGradient(
  storage: Storage,
  x: GpuArray,
  upstream: GpuArray,
  shape: Convolution,
): GpuArray {
  const { sizes, values } = geometry(shape);
  const work = { sizes, operands: [[x, INPUT] as const, [upstream, OUTPUT] as const], output: WEIGHTS, whole: WHOLE };
  return split(storage, work, ({ batch, outputs, channels, filters }, [images, upstream]) =>
    reduceTerms(storage, {
      op: "sum",
      extents: { down: shape.rows.window, across: shape.columns.window, channel: channels, filter: filters },
      values: { ...values, images, upstream },
      terms: batch * outputs,
      term:
        coordinates("k", ["image", "row", "column"], ["outputHeight", "outputWidth"]) +
        underTap("term = images[pixel * channelCount + channel] * upstream[place * filterCount + filter];"),
    }),
  );
}

export function pool(storage: Storage, op: "max" | "mean", x: GpuArray, shape: Windows): GpuArray {
  const { sizes, values, outputExtents } = geometry(shape);
  const work = { sizes, operands: [[x, INPUT] as const], output: POOLED, whole: WHOLE };
  return split(storage, work, ({ batch, taps, channels }, [images]) =>
    reduceTerms(storage, {
      op: op === "max" ? "max" : "sum",
      extents: outputExtents(batch, channels),
      values: { ...values, images, scale: op === "max" ? 1 : 1 / taps },
      terms: taps,
      term: TAP_K + underTap("term = scale * images[pixel * channelCount + channel];"),
    }),
  );
}

export function poolGradient(
  storage: Storage,
  op: "max" | "mean",
  x: GpuArray,
  upstream: GpuArray,
  shape: Windows,
): GpuArray {
  const { sizes, values, covers, inputExtents, outputExtents } = geometry(shape);
  const work = { sizes, operands: [[x, INPUT] as const, [upstream, POOLED] as const], output: INPUT, whole: WHOLE };
  return split(storage, work, ({ batch, taps, channels }, [images, upstream]) => {
    const spread = { op: "sum", extents: inputExtents(batch, channels), terms: covers } as const;
    const own = "place * channelCount + channel";
    if (op === "mean") {
      const term = overPixel(`term = upstream[${own}] / taps;`);
      return reduceTerms(storage, { ...spread, values: { ...values, upstream, taps }, term });
    }
    // The first tap that holds its window's maximum is the largest of their negated indices.
    const winners = reduceTerms(storage, {
      op: "max",
      extents: outputExtents(batch, channels),
      values: { ...values, images, peaks: pool(storage, op, images, { ...shape, batch, channels }) },
      terms: taps,
      term: TAP_K + underTap(`if (images[pixel * channelCount + channel] === peaks[${own}]) { term = -tap; }`),
    });
    const term = overPixel(`if (winners[${own}] + tap === 0) { term = upstream[${own}]; }`);
    return reduceTerms(storage, { ...spread, values: { ...values, upstream, winners }, term });
  });
}
