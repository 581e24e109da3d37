/**
 * What the driver and a contestant say to each other, one line of JSON at a time. Each contestant is a process of its
 * own, so that its memory and its first call are its own too. bench/peers/protocol.py is the same in Python.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const TYPES = { float32: Float32Array, float64: Float64Array, int32: Int32Array, uint8: Uint8Array };
type Numbers = InstanceType<(typeof TYPES)[keyof typeof TYPES]>;

export interface Shaped<Data extends Numbers = Float32Array> {
  data: Data;
  shape: number[];
}

export interface Job {
  kind: string;
  [field: string]: unknown;
}

export type Request =
  | { action: "load"; job: Job }
  | { action: "check"; formulation: string; file: string }
  | { action: "time"; formulation: string; seconds: number };

/** One way to do a job. `run` is what is timed; `values` flattens its result, to be compared with ours. */
export interface Formulation<Result = unknown> {
  run(): Result | Promise<Result>;
  values(result: Result): ArrayLike<number>[] | Promise<ArrayLike<number>[]>;
}

/** For each kind of job, its formulations by name. Each is prepared only if it is tried. */
export type Contestant = Record<string, (job: never) => Record<string, () => Formulation>>;

/** JSON in which each `{ data, shape }` stands for a file that `newFile` names. */
export function encode(message: unknown, newFile: () => string): string {
  return JSON.stringify(message, (_, value) => {
    if (!ArrayBuffer.isView(value?.data)) return value;
    const file = newFile();
    writeFileSync(file, value.data);
    const dtype = Object.entries(TYPES).find(([, Type]) => value.data instanceof Type)?.[0];
    return { file, dtype, shape: value.shape };
  });
}

export function readNumbers(file: string, dtype: keyof typeof TYPES): Numbers {
  const { buffer, byteOffset, length } = readFileSync(file);
  return new TYPES[dtype](buffer as ArrayBuffer, byteOffset, length / TYPES[dtype].BYTES_PER_ELEMENT);
}

/** With `BENCH_CLOCK=cpu`, the milliseconds that all threads have spent, which other programs disturb less. */
function clock(): number {
  if (process.env.BENCH_CLOCK !== "cpu") return performance.now();
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Seconds a call, as several samples that fill about `seconds`. Short calls are timed in groups. */
export async function sample(run: () => unknown, seconds: number): Promise<number[]> {
  const samples: number[] = [];
  const end = clock() + seconds * 1000;
  let calls = 1;
  do {
    const start = clock();
    for (let i = 0; i < calls; i++) {
      const result = run();
      if (result instanceof Promise) await result;
    }
    const elapsed = clock() - start;
    samples.push(elapsed / 1000 / calls);
    if (elapsed < 1) calls *= 2;
  } while (clock() < end);
  return samples;
}

/** Linux's `maxRSS` starts from the parent's size, so prefer the kernel's count for this program alone. */
export function peakBytes(): number {
  const own = process.platform === "linux" && /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
  return (own ? +own[1] : process.resourceUsage().maxRSS) * 1024;
}

/** Answers the driver until it closes standard input. */
export async function serve(contestant: Contestant): Promise<void> {
  let offered: Record<string, () => Formulation> = {};
  let prepared: Record<string, Formulation> = {};
  const answer = async (request: Request): Promise<unknown> => {
    if (request.action === "load") {
      offered = contestant[request.job.kind]?.(request.job as never) ?? {};
      prepared = {};
      return Object.keys(offered);
    }
    if (request.action === "time") {
      const samples = await sample(prepared[request.formulation].run, request.seconds);
      return { samples, peakBytes: peakBytes() };
    }
    const formulation = offered[request.formulation]();
    prepared[request.formulation] = formulation;
    const start = performance.now();
    const result = await formulation.run();
    const firstSeconds = (performance.now() - start) / 1000;
    const parts = await formulation.values(result);
    writeFileSync(request.file, "");
    for (const part of parts) writeFileSync(request.file, new Float64Array(part), { flag: "a" });
    return { firstSeconds, peakBytes: peakBytes() };
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line, (_, v) => (v?.dtype ? { data: readNumbers(v.file, v.dtype), shape: v.shape } : v));
    console.log(JSON.stringify(await answer(request)));
  }
}
