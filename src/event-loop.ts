/** Long enough that yielding costs nothing, and short enough that a page or a server stays responsive. */
const SLICE_MS = 20;

/** To be awaited often in long work: it lets the event loop turn, and throws once `signal` has aborted. */
export type Pause = () => Promise<void>;

export function createPause(signal?: AbortSignal): Pause {
  let due = performance.now() + SLICE_MS;
  return async () => {
    if (performance.now() > due) {
      await new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(resolve));
      due = performance.now() + SLICE_MS;
    }
    signal?.throwIfAborted();
  };
}
