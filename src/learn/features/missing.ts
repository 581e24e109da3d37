import { type Dense, showShape, unravel } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";

/** Fills each channel's NaNs along the line between the readings around them, or with the nearest at either end. */
export function interpolate(rows: Dense, name: string): Dense {
  if (!rows.data.some(Number.isNaN)) return rows;
  const data = Float64Array.from(rows.data);
  const [length, ...rowShape] = rows.shape;
  const width = data.length / length;
  for (let channel = 0; channel < width; channel++) {
    let last = -1;
    for (let row = 0; row <= length; row++) {
      if (row < length && Number.isNaN(data[row * width + channel])) continue;
      if (row === length && last < 0) {
        const message = `Channel ${showShape(unravel(channel, rowShape))} of ${name} is missing in every row`;
        throw new TempogradError("bad-value", `${message}, so it cannot be interpolated. Leave this recording out.`);
      }
      const from = data[(last < 0 ? row : last) * width + channel];
      const to = row < length ? data[row * width + channel] : from;
      // An infinity is left for the caller to refuse at its own place.
      const [base, rise] = Number.isFinite(to - from) ? [from, to - from] : [0, 0];
      for (let gap = last + 1; gap < row; gap++) {
        data[gap * width + channel] = base + (rise * (gap - last)) / (row - last);
      }
      last = row;
    }
  }
  return { data, shape: rows.shape };
}
