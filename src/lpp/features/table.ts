import type { Example } from "../language/demonstrations.ts";

/** Up to 32 steps whose grids are laid over one another: a word for each cell, and a bit of it for each step. */
export interface Block {
  readonly steps: readonly Example[];
  readonly rows: number;
  readonly cols: number;
  /** Index of its first word. */
  readonly start: number;
}

/** A set of anti-demonstrations, (step, cell) pairs that were not clicked: the words that hold any. */
export interface Rivals {
  readonly words: Int32Array;
  /** The block of each word. */
  readonly blocks: Int32Array;
  readonly masks: Int32Array;
}

/** Every (step, cell) pair of the demonstrations, one bit each. */
export interface Table {
  readonly blocks: readonly Block[];
  /** For each word, the steps whose grids have that cell. */
  readonly cells: Int32Array;
  /** For each block, a bit for each step that it has. */
  readonly clicks: Int32Array;
  readonly rivals: Rivals;
  /** For each word, the steps in which that cell comes before the click in reading order. */
  readonly earlier: Int32Array;
}

export const LANES = 32;
/** Keeps a tall grid and a wide one from sharing a block that is mostly neither. */
const MOST_WASTE = 4;

export function popcount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function countBits(words: Int32Array): number {
  let count = 0;
  for (let i = 0; i < words.length; i++) count += popcount(words[i]);
  return count;
}

export function areaOf({ grid }: Example): number {
  return grid.length * grid[0].length;
}

function packBlocks(examples: readonly Example[]): Block[] {
  const blocks: Block[] = [];
  for (const example of [...examples].sort((a, b) => areaOf(a) - areaOf(b))) {
    const own = { steps: [example], rows: example.grid.length, cols: example.grid[0].length };
    const last = blocks.at(-1) ?? { steps: [], rows: 0, cols: 0, start: 0 };
    const [rows, cols] = [Math.max(last.rows, own.rows), Math.max(last.cols, own.cols)];
    if (blocks.length && last.steps.length < LANES && rows * cols <= MOST_WASTE * areaOf(example)) {
      blocks[blocks.length - 1] = { ...last, steps: [...last.steps, example], rows, cols };
    } else blocks.push({ ...own, start: last.start + last.rows * last.cols });
  }
  return blocks;
}

export function tabulate(examples: readonly Example[]): Table {
  const blocks = packBlocks(examples);
  const size = blocks.reduce((total, { rows, cols }) => total + rows * cols, 0);
  const [cells, masks, earlier, owners] = Array.from({ length: 4 }, () => new Int32Array(size));
  blocks.forEach(({ steps, rows, cols, start }, block) => {
    owners.fill(block, start, start + rows * cols);
    steps.forEach(({ grid, action }, lane) => {
      for (let row = 0; row < grid.length; row++) {
        for (let col = 0; col < grid[row].length; col++) {
          const [word, order] = [start + row * cols + col, row - action[0] || col - action[1]];
          cells[word] |= 1 << lane;
          if (order) masks[word] |= 1 << lane;
          if (order < 0) earlier[word] |= 1 << lane;
        }
      }
    });
  });
  const clicks = Int32Array.from(blocks, ({ steps }) => 2 ** steps.length - 1);
  return { blocks, cells, clicks, rivals: { words: cells.map((_, word) => word), blocks: owners, masks }, earlier };
}

/** The steps that pass a test: a word for each block. */
export function stepsWhere({ blocks }: Table, passes: (example: Example) => boolean): Int32Array {
  return Int32Array.from(blocks, ({ steps }) => steps.reduce((word, step, lane) => word | (+passes(step) << lane), 0));
}

/** The rivals whose bits are set in `bits[at[i]] ^ flip`, where `at` is their `words` or their `blocks`. */
export function narrow({ words, blocks, masks }: Rivals, bits: Int32Array, at: Int32Array, flip: number): Rivals {
  let size = 0;
  for (let i = 0; i < masks.length; i++) if (masks[i] & (bits[at[i]] ^ flip)) size++;
  const store = new Int32Array(3 * size);
  for (let i = 0, to = 0; to < size; i++) {
    const mask = masks[i] & (bits[at[i]] ^ flip);
    if (!mask) continue;
    store[to] = words[i];
    store[size + to] = blocks[i];
    store[2 * size + to++] = mask;
  }
  return { words: store.subarray(0, size), blocks: store.subarray(size, 2 * size), masks: store.subarray(2 * size) };
}
