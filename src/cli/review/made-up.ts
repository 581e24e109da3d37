/** Made-up recordings of a motion sensor, for `demo --review`. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatCsv } from "../../io/table.ts";
import { Random } from "../../random.ts";
import { range } from "../../statistics.ts";

const [RATE, RECORDINGS, RUNS] = [50, 8, 7];
/** Each activity's steps a second, the size of its swing, and how far the sensor tilts. */
const ACTIVITIES: Record<string, readonly [pace: number, swing: number, tilt: number]> = {
  walk: [1.1, 0.35, 0.15],
  run: [2.3, 0.8, 0.3],
  sit: [0, 0, 1.1],
  stand: [0, 0, 0.05],
};

function record(order: readonly string[], random: Random): number[][] {
  const rows: number[][] = [];
  let [phase, lean] = [0, ACTIVITIES[order[0]][2]];
  for (const name of order) {
    const [pace, swing, tilt] = ACTIVITIES[name].map((value) => value * (1 + 0.08 * random.normal()));
    for (let left = random.between(3 * RATE, 9 * RATE); left > 0; left--) {
      phase += (2 * Math.PI * pace) / RATE;
      lean += 0.15 * (tilt - lean);
      const axes = [
        Math.cos(lean) + swing * Math.sin(phase),
        Math.sin(lean) + 0.4 * swing * Math.cos(phase),
        0.5 * swing * Math.sin(phase / 2),
      ];
      rows.push([rows.length / RATE, ...axes.map((value) => +(value + 0.03 * random.normal()).toFixed(3))]);
    }
  }
  return rows;
}

/** Writes the recordings and a manifest of their claims, and gives the words that follow "tempograd review". */
export function writeMadeUp(folder: string, seed: number): string[] {
  const [random, names] = [new Random(seed), Object.keys(ACTIVITIES)];
  const claims = range(RECORDINGS).map((index) => {
    const [file, order] = [`day-${index + 1}.csv`, [names[index % names.length]]];
    while (order.length < RUNS) order.push(random.shuffle(names.filter((name) => name !== order.at(-1)))[0]);
    writeFileSync(join(folder, file), formatCsv([["time", "up", "forward", "sideways"], ...record(order, random)]));
    return [file, `phases(${order.join(", ")})`];
  });
  const manifest = join(folder, "claims.csv");
  writeFileSync(manifest, formatCsv([["file", "satisfies"], ...claims]));
  return [manifest, `--exclusive=${names}`, "--window=24", `--out=${join(folder, "model.safetensors")}`];
}
