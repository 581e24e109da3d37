/** Splits a kernel's work along its named axes until every array fits a page and every loop is short enough. */
import { sizeOf } from "../../arrays.ts";
import type { Axis } from "../backend.ts";
import { combine } from "./elementwise.ts";
import { concat, slice } from "./layout.ts";
import { inRuns } from "./runner.ts";
import type { GpuArray, Storage } from "./storage.ts";

type Sizes<Name extends string> = Readonly<Record<Name, number>>;

export interface Work<Name extends string> {
  readonly sizes: Sizes<Name>;
  /** Each array with its axes, outermost first. */
  readonly operands: readonly (readonly [GpuArray, readonly NoInfer<Name>[]])[];
  /** Parts split along one of these axes are joined. Along any other they are merged, by default by adding. */
  readonly output: readonly NoInfer<Name>[];
  readonly merge?: "add" | "max";
  /** Axes that must stay whole. */
  readonly whole?: readonly NoInfer<Name>[];
  /** Further limits, as on an axis that the kernel loops over. */
  readonly most?: Partial<Sizes<NoInfer<Name>>>;
}

/** Computes one part, given its sizes, its operands and where it starts on each axis that was split. */
type Part<Name extends string> = (sizes: Sizes<Name>, operands: GpuArray[], starts: Partial<Sizes<Name>>) => GpuArray;

function around<Name extends string>(sizes: Sizes<Name>, axes: readonly Name[], axis: Name): Axis {
  const extents = axes.map((name) => sizes[name]);
  const at = axes.indexOf(axis);
  return { outer: sizeOf(extents.slice(0, at)), size: extents[at], inner: sizeOf(extents.slice(at + 1)) };
}

/** The next axis to split and the size of its parts, or nothing once the work fits. */
function nextSplit<Name extends string>({ limits }: Storage, work: Work<Name>): [Name, number] | undefined {
  const { sizes, operands, output, whole, most = {} } = work;
  for (const axes of [...operands.map(([, axes]) => axes), output]) {
    const length = sizeOf(axes.map((name) => sizes[name]));
    const axis = axes.find((name) => sizes[name] > 1 && !whole?.includes(name));
    if (length > limits.page && axis) return [axis, Math.max(1, Math.floor(limits.page / (length / sizes[axis])))];
  }
  return (Object.entries(most) as [Name, number][]).find(([axis, limit]) => sizes[axis] > limit);
}

export function split<Name extends string>(
  storage: Storage,
  work: Work<Name>,
  part: Part<Name>,
  starts: Partial<Sizes<Name>> = {},
): GpuArray {
  const { sizes, operands, output, merge = "add" } = work;
  const next = nextSplit(storage, work);
  if (!next) {
    const arrays = operands.map(([array]) => array);
    return part(sizes, arrays, starts);
  }
  const [axis, most] = next;
  const slicers = operands.map(([array, axes]): ((first: number, count: number) => GpuArray) => {
    if (!axes.includes(axis) || array.length === 0) return () => array;
    const along = around(sizes, axes, axis);
    if (along.outer > 1) return (first, count) => slice(storage, array, along, first, count);
    const ranges = storage.cut(array, most * along.inner);
    return (first) => ranges[first / most];
  });
  const compute = (first: number, count: number): GpuArray => {
    const sliced = operands.map(([, axes], k) => [slicers[k](first, count), axes] as const);
    const smaller = { ...work, sizes: { ...sizes, [axis]: count }, operands: sliced };
    return split(storage, smaller, part, { ...starts, [axis]: (starts[axis] ?? 0) + first });
  };
  if (output.includes(axis)) {
    const parts = inRuns(sizes[axis], most, (first, count) => storage.scope(() => compute(first, count)));
    return concat(storage, parts, around(sizes, output, axis).outer);
  }
  const total = storage.scope(() => compute(0, most));
  inRuns(sizes[axis] - most, most, (first, count) =>
    storage.scope(() => storage.assign(total, combine(storage, merge, total, compute(most + first, count)))),
  );
  return total;
}
