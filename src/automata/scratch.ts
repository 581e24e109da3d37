/**
 * Memory for tables that are needed only while compiling. A small formula would spend a third of its time allocating,
 * and a large one as much on the first touch of each page, so tables are cut from shared blocks.
 */

export const NOTHING: Int32Array = new Int32Array(0);

/** The entries in a block that small tables share. It lives as long as any of them. */
const BLOCK = 1 << 18;
let block = new ArrayBuffer(0);
let taken = BLOCK;

/** The entries in the block that every compilation reuses. Its pages take no memory until they are first used. */
const ARENA = 1 << 23;
let arena: ArrayBuffer | undefined;
/** The first free entry of the arena, which is full outside `reusingScratch`. */
let top = ARENA;
let isReusing = false;

/** A table with any entries. */
export function uncleared(length: number): Int32Array {
  if (length <= 16) return new Int32Array(length);
  if (top + length <= ARENA) {
    top += length;
    return new Int32Array(arena as ArrayBuffer, 4 * (top - length), length);
  }
  if (length > BLOCK / 8) return new Int32Array(length);
  if (taken + length > BLOCK) [block, taken] = [new ArrayBuffer(4 * BLOCK), 0];
  taken += length;
  return new Int32Array(block, 4 * (taken - length), length);
}

/** A table of zeros. */
export function scratch(length: number): Int32Array {
  const before = top;
  const table = uncleared(length);
  return top === before ? table : table.fill(0);
}

/** A copy with room for at least `length` entries. */
export function grown(array: Int32Array, length: number, allocate = scratch): Int32Array {
  const larger = allocate(Math.max(length, 2 * array.length));
  larger.set(array);
  return larger;
}

/** Runs `action` and then takes back the shared memory that it used, so none of its tables may be read afterwards. */
export function reusingScratch<T>(action: () => T): T {
  const [mark, wasReusing] = [top, isReusing];
  arena ??= new ArrayBuffer(4 * ARENA);
  if (!wasReusing) top = 0;
  isReusing = true;
  try {
    return action();
  } finally {
    top = mark;
    isReusing = wasReusing;
  }
}
