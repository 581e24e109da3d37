/**
 * `learn/features` as ONNX ops. They work in doubles, as it does: a barometer's level would swamp its changes in f32,
 * and the rounding of a loud tone would drown a quiet band.
 */
import type { Framing } from "../learn/features/framing.ts";
import { KNEE, LARGEST, type Scaling } from "../learn/features/scaling.ts";
import { hann, melBands, POWER_FLOOR, transformSize } from "../learn/features/spectra.ts";
import { firstPartner, LONGEST_SPELLED, MOST_DETAILED } from "../learn/features/statistics.ts";
import { range } from "../statistics.ts";
import type { Graph, Value } from "./graph.ts";

/** From rows [T, channels] in f32 to frames [N, a frame's size] before scaling. */
export function framesOf(g: Graph, rows: Value, channels: number, framing: Framing): Value {
  const { window, stride, missing, settings, rate } = framing;
  const filled = missing === "interpolate" ? interpolated(g, rows, channels) : g.cast(rows, "double");
  if (window === 1 && stride === 1) return filled;
  const starts = g.range(g.op("Sub", [g.length(filled), g.int(window - 1)]), stride);
  const windows = g.gather(filled, g.op("Add", [g.reshape(starts, [-1, 1]), g.ints(range(window))]));
  if (settings.audio) return spectraOf(g, windows, window, channels, rate as number);
  return settings.statistics ? statisticsOf(g, windows, window, channels) : g.reshape(windows, [0, window * channels]);
}

/** With the channels end to end, each number lies between two readings, which count only if they are its channel's. */
function interpolated(g: Graph, rows: Value, channels: number): Value {
  const flat = g.reshape(g.transpose(rows, [1, 0]), [-1]);
  const isRead = g.op("Not", [g.op("IsNaN", [flat])]);
  const readings = g.reshape(g.op("NonZero", [isRead]), [-1]);
  const ones = g.cast(isRead, "int64");
  const rank = g.op("CumSum", [ones, g.int(0)]);
  const last = g.op("Sub", [g.length(readings), g.int(1)]);
  const nearest = [g.int(1), ones].map((back) =>
    g.gather(readings, g.op("Clip", [g.op("Sub", [rank, back]), g.int(0), last])),
  );
  const here = g.range(g.length(flat));
  const channelOf = (at: Value): Value => g.op("Div", [at, g.length(rows)]);
  const [before, after] = nearest.map((at, side) =>
    g.op("Where", [g.op("Equal", [channelOf(at), channelOf(here)]), at, nearest[1 - side]]),
  );
  const [from, to] = [before, after].map((at) => g.cast(g.gather(flat, at), "double"));
  const [gone, gap] = [here, after].map((at) => g.cast(g.op("Sub", [at, before]), "double"));
  const rise = g.op("Div", [g.op("Mul", [g.op("Sub", [to, from]), gone]), g.op("Max", [gap, 1])]);
  return g.transpose(g.reshape(g.op("Add", [from, rise]), [channels, -1]), [1, 0]);
}

/** From windows [N, n, channels] to [N, statistics]. */
export function statisticsOf(g: Graph, windows: Value, n: number, channels: number): Value {
  const x = g.transpose(windows, [0, 2, 1]);
  const times = (...factors: Value[]): Value => factors.reduce((a, b) => g.op("Mul", [a, b]));
  const meanOf = (values: Value, count = n): Value => g.op("Div", [g.sum(values, 2), count]);
  // Wherever a divisor is 0, so is what it divides.
  const over = (a: Value, b: Value): Value => g.op("Div", [a, g.op("Max", [b, 1e-300])]);
  const root = (value: Value): Value => g.op("Sqrt", [value]);
  const first = g.slice(x, 2, 0, 1);
  const rise = g.op("Sub", [x, first]);
  const mean = g.op("Add", [first, meanOf(rise)]);
  const centred = g.op("Sub", [x, mean]);
  const deviation = root(meanOf(times(centred, centred)));
  const trend = meanOf(times(rise, g.doubles(range(n).map((i) => 2 * i + 1 - n))), n * n);
  const parts = [mean, root(root(deviation)), trend];
  if (channels > MOST_DETAILED) return g.reshape(g.concat(parts, 2), [0, 3 * channels]);

  const z = over(centred, deviation);
  const shifted = (lag: number): [Value, Value] => [g.slice(z, 2, lag, n), g.slice(z, 2, 0, n - lag)];
  const change = g.op("Sub", shifted(1));
  const rough = g.sum(times(change, change), 2);
  const roughness = root(g.op("Div", [rough, n]));
  parts.push(
    g.op("ReduceMin", [x], { axes: [2] }),
    g.op("ReduceMax", [x], { axes: [2] }),
    meanOf(times(z, z, z)),
    meanOf(g.op("Abs", [z])),
    root(root(times(deviation, roughness))),
    over(g.sum(times(change, change, change), 2), times(rough, roughness)),
  );
  for (let lag = 1; lag <= n / 2; lag *= 2) parts.push(meanOf(times(...shifted(lag)), n - lag));
  const isSpelled = n <= LONGEST_SPELLED;
  const each = parts.length + (isSpelled ? n : 0);
  const own = g.reshape(g.concat(isSpelled ? [x, ...parts] : parts, 2), [0, channels * each]);
  const pairs = g.reshape(g.op("Div", [g.op("MatMul", [z, g.transpose(z, [0, 2, 1])]), n]), [0, channels * channels]);
  const order = range(channels).flatMap((channel) => [
    ...range(each).map((i) => channel * each + i),
    ...range(channel)
      .slice(firstPartner(channel, channels))
      .map((other) => channels * (each + channel) + other),
  ]);
  return g.gather(g.concat([own, pairs], 1), g.ints(order), 1);
}

/** From windows [N, n, channels] to [N, bands]. */
function spectraOf(g: Graph, windows: Value, n: number, channels: number, rate: number): Value {
  const [size, bands] = [transformSize(n), melBands(n, rate)];
  const bins = size / 2 + 1;
  const x = g.transpose(windows, [0, 2, 1]);
  const tapered = g.op("Mul", [g.op("Sub", [x, g.op("Div", [g.sum(x, 2), n])]), g.doubles(hann(n))]);
  const padded = g.op("Pad", [g.reshape(tapered, [-1, n, 1]), g.ints([0, 0, 0, 0, size - n, 0])]);
  const spectrum = g.op("DFT", [padded], { axis: 1, onesided: 1 });
  const power = g.sum(g.reshape(g.sum(g.op("Mul", [spectrum, spectrum]), 2), [-1, channels, bins]), 1, 0);
  const triangles = new Float64Array(bins * bands.length);
  for (const [band, { first, weights }] of bands.entries()) {
    for (const [i, weight] of weights.entries()) triangles[(first + i) * bands.length + band] = weight / channels;
  }
  const logs = g.op("Log", [
    g.op("Add", [g.op("MatMul", [power, g.doubles(triangles, [bins, bands.length])]), POWER_FLOOR]),
  ]);
  return g.cast(g.cast(logs, "float"), "double");
}

/** From frames [N, size] in doubles to the same shape in f32. */
export function scaled(g: Graph, frames: Value, size: number, scaling?: Scaling): Value {
  if (!scaling) return g.cast(frames, "float");
  const rows = g.reshape(frames, [-1, scaling.offset.length]);
  const x = g.op("Mul", [g.op("Sub", [rows, g.doubles(scaling.offset)]), g.doubles(scaling.factor)]);
  const within = g.op("Min", [g.op("Max", [x, -KNEE]), KNEE]);
  const beyond = g.op("Log", [g.op("Add", [g.op("Abs", [g.op("Sub", [x, within])]), 1])]);
  const sign = g.op("Div", [within, KNEE]);
  const y = g.op("Add", [within, g.op("Mul", [sign, g.op("Min", [beyond, LARGEST - KNEE])])]);
  return g.reshape(g.cast(y, "float"), [-1, size]);
}
