import type { Axis } from "../backend.ts";
import { split } from "./split.ts";
import type { GpuArray, Storage } from "./storage.ts";

const GATHER = `const from = indices[pick];
  if (from < 0 || from >= size) { return 0; }
  return x[(block * size + from) * entryCount + entry];`;

/** A thread writes only its own number, so each looks up the sources that land on it. */
const SCATTER = `let sum = 0;
  const last = table[target + 1];
  for (let k = table[target]; k < last; k += 1) { sum += x[(block * picks + table[k]) * entryCount + entry]; }
  return sum;`;

export function gather(storage: Storage, x: GpuArray, indices: Int32Array, axis: Axis): GpuArray {
  const sizes = { ...axis, picks: indices.length };
  return split(
    storage,
    { sizes, operands: [[x, ["outer", "size", "inner"]]], output: ["outer", "picks", "inner"] },
    ({ outer, size, inner, picks }, [x], { picks: first = 0, size: lowest = 0 }) => {
      const own = indices.subarray(first, first + picks);
      // Large indices are not exact in f32.
      const local = lowest > 0 ? own.map((index) => index - lowest) : own;
      return storage.launch(
        { block: outer, pick: picks, entry: inner },
        { x, indices: storage.upload(local), size },
        GATHER,
      );
    },
  );
}

/** For each target from `lowest` on, where its list starts in the table; then the lists of positions in `indices`. */
function invert(indices: Int32Array, lowest: number, size: number): Int32Array {
  const table = new Int32Array(size + 1 + indices.length);
  const lands = (index: number): boolean => index >= lowest && index < lowest + size;
  table[0] = size + 1;
  for (const index of indices) if (lands(index)) table[index - lowest + 1]++;
  for (let target = 0; target < size; target++) table[target + 1] += table[target];
  const next = table.slice(0, size);
  indices.forEach((index, k) => {
    if (lands(index)) table[next[index - lowest]++] = k;
  });
  return table;
}

export function scatter(storage: Storage, x: GpuArray, indices: Int32Array, axis: Axis): GpuArray {
  const { page, loop } = storage.limits;
  const repeats = new Int32Array(axis.size);
  const crowded = indices.some((index) => ++repeats[index] > loop);
  // The table must fit a page too.
  const half = Math.floor((page - 1) / 2);
  return split(
    storage,
    {
      sizes: { ...axis, picks: indices.length },
      operands: [[x, ["outer", "picks", "inner"]]],
      output: ["outer", "size", "inner"],
      most: { picks: crowded ? loop : half, size: half },
    },
    ({ outer, size, inner, picks }, [x], { picks: first = 0, size: lowest = 0 }) => {
      const table = storage.upload(invert(indices.subarray(first, first + picks), lowest, size));
      return storage.launch({ block: outer, target: size, entry: inner }, { x, table, picks }, SCATTER, {
        work: Math.ceil(picks / size),
      });
    },
  );
}
