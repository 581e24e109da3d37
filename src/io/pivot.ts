import { show, suggest } from "../text.ts";
import { toStored } from "./binary.ts";
import { fold } from "./cells.ts";
import { badFile, placeOf } from "./files.ts";
import type { Series } from "./series.ts";
import { interpolate } from "./timeline.ts";

type Sensor = Series & { readonly sensor?: string };

/** A sensor's values at the times of `lead`, or as they are if neither has a clock. */
function valuesAt(path: string, lead: Sensor, { sensor, frames, clock }: Sensor): ArrayLike<number> {
  const [length, width] = frames.shape;
  const times = lead.clock?.seconds;
  if (sensor === lead.sensor || (!times && !clock && length === lead.frames.shape[0])) return frames.data;
  if (times && clock?.seconds.every((time, i) => !(time < clock.seconds[i - 1]))) {
    return interpolate(frames.data, width, clock.seconds, times.length, (row) => times[row]);
  }
  const cause = `The rows of ${show(sensor)} and ${show(lead.sensor)} have no rising times by which to match them.`;
  throw badFile(placeOf(path), cause, "Name the column of times with `time`.");
}

/** Puts each trajectory's sensors side by side, at the times of the one with most rows. Columns are named as "gyro x". */
export function pivot(path: string, parts: readonly Sensor[], wanted?: readonly string[]): Series[] {
  const trajectories = new Map<string | undefined, Sensor[]>();
  for (const part of parts) trajectories.set(part.id, [...(trajectories.get(part.id) ?? []), part]);
  const namesOf = ({ sensor, features = [] }: Sensor): string[] => features.map((name) => `${sensor} ${name}`);
  const features = wanted ?? [...new Set(parts.flatMap(namesOf))];
  return Array.from(trajectories.values(), (sensors) => {
    const lead = sensors.reduce((best, next) => (next.frames.shape[0] > best.frames.shape[0] ? next : best));
    const [length, width] = lead.frames.shape;
    const [names, values] = [sensors.flatMap(namesOf), sensors.map((sensor) => valuesAt(path, lead, sensor))];
    const data = new Float64Array(length * features.length);
    for (const [column, name] of features.entries()) {
      const at = names.map(fold).indexOf(fold(name));
      if (at < 0) throw badFile(placeOf(path), `It has no rows for ${show(name)}. ${suggest(name, names)}`);
      const source = values[Math.floor(at / width)];
      for (let row = 0; row < length; row++) data[row * features.length + column] = source[row * width + (at % width)];
    }
    return { ...lead, frames: toStored({ data, shape: [length, features.length] }), features };
  });
}
