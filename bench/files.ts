// Times readRecordings beside pandas.read_csv, each in a process of its own, on sensor logs that it writes.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Random } from "../src/random.ts";

const { python, megabytes } = parseArgs({
  options: { python: { type: "string", default: "python3" }, megabytes: { type: "string", default: "500" } },
}).values;

const OURS = `
import { readRecordings } from "tempograd/node";
const start = performance.now();
const [{ frames }] = readRecordings(process.argv[1]);
console.log(frames.shape[0], (performance.now() - start) / 1000, process.resourceUsage().maxRSS / 1000);`;
const PANDAS = `
import pandas, resource, sys, time
start = time.perf_counter()
dates = {"parse_dates": ["time"], "date_format": "ISO8601"} if "dates" in sys.argv[1] else {}
table = pandas.read_csv(sys.argv[1], **dates)
print(len(table), time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)`;

const CLOCKS: Record<string, (row: number) => string> = {
  seconds: (row) => (row / 100).toFixed(2),
  dates: (row) => new Date(1.77e12 + 10 * row).toISOString(),
};

function writeLog(path: string, timeOf: (row: number) => string): void {
  const random = new Random(1);
  const values = Array.from({ length: 100_003 }, () =>
    Array.from({ length: 6 }, () => random.normal().toFixed(6)).join(),
  );
  writeFileSync(path, "time,ax,ay,az,gx,gy,gz\n");
  for (let row = 0, bytes = 0; bytes < 1e6 * Number(megabytes); ) {
    const text = Array.from({ length: 10_000 }, () => `${timeOf(row)},${values[row++ % values.length]}\n`).join("");
    appendFileSync(path, text);
    bytes += text.length;
  }
}

const folder = mkdtempSync(join(tmpdir(), "tempograd-"));
try {
  const results = Object.entries(CLOCKS).flatMap(([times, timeOf]) => {
    const path = join(folder, `${times}.csv`);
    writeLog(path, timeOf);
    const readers = {
      tempograd: [process.execPath, "--input-type=module", "-e", OURS],
      pandas: [python, "-c", PANDAS],
    };
    return Object.entries(readers).map(([reader, [command, ...words]]) => {
      const [rows, seconds, peak] = execFileSync(command, [...words, path], { encoding: "utf8" })
        .split(" ")
        .map(Number);
      return { times, reader, rows, seconds: Number(seconds.toFixed(1)), "peak MB": Math.round(peak) };
    });
  });
  console.table(results);
} finally {
  rmSync(folder, { recursive: true });
}
