/** Convolution and pooling. Work splits between images, channels and filters, never within one channel's pixels. */
import type { Convolution, Epilogue, Windows } from "../backend.ts";
import { blockProduct, productKernel } from "./products.ts";
import { finishing, reduceTerms, reductionBody } from "./reductions.ts";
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

const TAP_K = coordinates("k", ["down", "across"], ["windowWidth"]);

/** Sets the pixel under tap `k` of a window that lies inside the image. */
const UNDER_TAP_K = `${TAP_K} const y = row * strideDown + down; const x = column * strideAcross + across; ${INDICES}`;

/** Runs `statements` for the k-th of the windows that may cover a pixel, counted back from the last, if it does. */
function overPixel(statements: string): string {
  return `${coordinates("k", ["rowsBack", "columnsBack"], ["coversAcross"])}
    const row = quotient(y, strideDown) - rowsBack;
    const column = quotient(x, strideAcross) - columnsBack;
    const down = y - row * strideDown;
    const across = x - column * strideAcross;
    if (row >= 0 && row < outputHeight && down < windowHeight &&
        column >= 0 && column < outputWidth && across < windowWidth) {
      ${INDICES} ${statements}
    }`;
}

/** Finds a channel of the pixel under a tap. Some of the names end in `#`. */
function underTap(image: string, [row, column]: string[], [down, across]: string[], channel: string): string {
  return `const y# = ${row} * strideDown - paddingTop + ${down};
    const x# = ${column} * strideAcross - paddingLeft + ${across};
    const leftAt# = ((${image} * height + y#) * width + x#) * channels + ${channel};`;
}

const IN_IMAGE = "y# >= 0 && y# < height && x# >= 0 && x# < width";

/** Rows are places in the output, columns are filters, and terms are taps. */
const CONVOLVE = productKernel({
  forRow: coordinates("m#", ["image#", "row#", "column#"], ["outputHeight", "outputWidth"]),
  forTerm: `${TAP_K} const rightAt = k * channels * nCount;`,
  left: underTap("image#", ["row#", "column#"], ["down", "across"], "0"),
  inside: IN_IMAGE,
  right: "rightAt + j * nCount + n#",
  inner: "channels",
});

/** Rows are pixels, columns are channels, and terms are taps. A tap meets only the pixels that are in step with it. */
const INPUT_GRADIENT = productKernel({
  forRow: coordinates("m#", ["image#", "y#", "x#"], ["height", "width"]),
  forTerm: `${TAP_K} const rightAt = k * nCount * filters;`,
  left: `const top# = y# + paddingTop - down;
    const side# = x# + paddingLeft - across;
    const row# = quotient(top#, strideDown);
    const column# = quotient(side#, strideAcross);
    const leftAt# = ((image# * outputHeight + row#) * outputWidth + column#) * filters;`,
  inside: `row# * strideDown === top# && row# >= 0 && row# < outputHeight &&
    column# * strideAcross === side# && column# >= 0 && column# < outputWidth`,
  right: "rightAt + n# * filters + j",
  inner: "filters",
});

/** Rows are the channels of each tap, columns are filters, and terms are places in the output. */
const WEIGHT_GRADIENT = productKernel({
  forRow: coordinates("m#", ["down#", "across#", "channel#"], ["windowWidth", "channels"]),
  forTerm: coordinates("k", ["image", "row", "column"], ["outputHeight", "outputWidth"]),
  left: underTap("image", ["row", "column"], ["down#", "across#"], "channel#"),
  inside: IN_IMAGE,
  right: "k * nCount + n#",
});

const OWN_PIXEL = "images[pixel * channelCount + channel]";
const OWN_PLACE = "place * channelCount + channel";
const POOL = {
  max: reductionBody("max", `${UNDER_TAP_K} term = ${OWN_PIXEL};`),
  mean: reductionBody("sum", `${UNDER_TAP_K} term = ${OWN_PIXEL} / taps;`),
};
/** The first tap that holds its window's maximum is the largest of their negated indices. */
const WINNERS = reductionBody("max", `${UNDER_TAP_K} term = ${OWN_PIXEL} === peaks[${OWN_PLACE}] ? -tap : -taps;`);
const POOL_GRADIENT = {
  max: reductionBody("sum", overPixel(`if (winners[${OWN_PLACE}] + tap === 0) { term = upstream[${OWN_PLACE}]; }`)),
  mean: reductionBody("sum", overPixel(`term = upstream[${OWN_PLACE}] / taps;`)),
};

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
      height: rows.input,
      width: columns.input,
      outputHeight: rows.output,
      outputWidth: columns.output,
      windowHeight: rows.window,
      windowWidth: columns.window,
      strideDown: rows.stride,
      strideAcross: columns.stride,
      paddingTop: rows.padding,
      paddingLeft: columns.padding,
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
  const { sizes, values } = geometry(shape);
  const operands = [[x, INPUT] as const, [weights, WEIGHTS] as const];
  const work = { sizes, operands, output: OUTPUT, whole: WHOLE, most: { channels: storage.limits.loop } };
  return finishing(storage, epilogue, (fusedAt) =>
    split(storage, work, ({ batch, outputs, taps, channels, filters }, [left, right], starts) =>
      blockProduct(storage, CONVOLVE, {
        extents: { m: batch * outputs, n: filters },
        values: { left, right, channels, ...values },
        terms: taps,
        rounds: channels,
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
  const { sizes, values } = geometry(shape);
  const operands = [[upstream, OUTPUT] as const, [weights, WEIGHTS] as const];
  const work = { sizes, operands, output: INPUT, whole: WHOLE, most: { filters: storage.limits.loop } };
  return split(storage, work, ({ batch, inputs, taps, channels, filters }, [left, right]) =>
    blockProduct(storage, INPUT_GRADIENT, {
      extents: { m: batch * inputs, n: channels },
      values: { left, right, filters, ...values },
      terms: taps,
      rounds: filters,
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
  return split(storage, work, ({ batch, outputs, taps, channels, filters }, [left, right]) =>
    blockProduct(storage, WEIGHT_GRADIENT, {
      extents: { m: taps * channels, n: filters },
      values: { left, right, channels, ...values },
      terms: batch * outputs,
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
      values: { images, taps, ...values },
      terms: taps,
      body: POOL[op],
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
    const spread = {
      op: "sum",
      extents: inputExtents(batch, channels),
      terms: covers,
      body: POOL_GRADIENT[op],
    } as const;
    if (op === "mean") return reduceTerms(storage, { ...spread, values: { upstream, taps, ...values } });
    const winners = reduceTerms(storage, {
      op: "max",
      extents: outputExtents(batch, channels),
      values: { images, peaks: pool(storage, op, images, { ...shape, batch, channels }), taps, ...values },
      terms: taps,
      body: WINNERS,
    });
    return reduceTerms(storage, { ...spread, values: { upstream, winners, ...values } });
  });
}
