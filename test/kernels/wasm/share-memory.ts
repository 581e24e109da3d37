import { expect } from "chai";
import fc from "fast-check";
import { Heap } from "../../../src/kernels/wasm/heap.ts";

/** For a process that is granted one memory. */
export function shareMemory() {
  const heaps = [new Heap(), new Heap(true), new Heap()];
  expect(heaps[1].memory).to.equal(heaps[0].memory);
  const move = fc.tuple(fc.nat(2), fc.constantFrom("allocate", "allocate", "free", "release"), fc.nat(300_000));
  fc.assert(
    fc.property(fc.array(move, { maxLength: 40, size: "max" }), (moves) => {
      const stacks = heaps.map(() => []);
      for (const [h, action, bytes] of moves) {
        const [heap, stack] = [heaps[h], stacks[h]];
        if (action === "free") heap.top = stack.pop()?.top ?? heap.top;
        else if (action === "release") [stacks[h]] = [[], heap.release()];
        else {
          const [top, start] = [heap.top, heap.allocate(bytes)];
          const end = start + bytes + 16;
          expect(start % 64 === 0 && start > 0 && end <= heap.words.byteLength).to.equal(true);
          expect(stacks.flat().filter((other) => other.start < end && start < other.end)).to.eql([]);
          stack.push({ top, start, end });
        }
      }
      for (const heap of heaps) heap.release();
    }),
    { seed: 1 },
  );
  expect(heaps[0].words.byteLength).to.be.at.most(2 ** 24);
  return "shared";
}
