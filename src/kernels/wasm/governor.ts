/** In milliseconds: long enough to span several of the operating system's time slices. */
const WINDOW = 40;
/** The slower way is tried again as often as costs this share of the time. So a close result, which may be noise, is soon undone. */
const TRIAL_COST = 0.03;
/** Calls that grow or shrink by this factor are another job, of which the last one's timings say nothing. */
const OTHER_JOB = 1.5;

/**
 * Decides by the clock whether to use the workers. They can slow a job down, when other programs want the same cores or
 * the cores share no cache, and no count of the work foresees that. The choice never changes a result.
 */
export class Governor {
  /** Whether to use the workers now. */
  shares = true;
  /** The latest milliseconds a cycle, alone and shared. */
  readonly #paces = [0, 0];
  #favoursSharing = true;
  #patience = 1;
  #windows = 0;
  #milliseconds = 0;
  #cycles = 0;
  #calls = 0;
  /** The cycles of a call in the last window. */
  #size = 0;

  /** Notes a whole call, such as a training step: its time, and its estimated cycles that could be shared. */
  note(milliseconds: number, cycles: number): void {
    this.#milliseconds += milliseconds;
    this.#cycles += cycles;
    this.#calls++;
    if (this.#milliseconds < WINDOW) return;
    const size = this.#cycles / this.#calls;
    if (size > OTHER_JOB * this.#size || this.#size > OTHER_JOB * size) {
      this.#paces.fill(0);
      this.#patience = 1;
    }
    this.#size = size;
    this.#paces[+this.shares] = this.#milliseconds / this.#cycles;
    this.#milliseconds = this.#cycles = this.#calls = 0;

    const [alone, shared] = this.#paces;
    const favoursSharing = alone === 0 || shared < alone;
    const wasTrial = this.shares !== this.#favoursSharing;
    const loss = 1 - Math.min(alone, shared) / Math.max(alone, shared);
    if (favoursSharing !== this.#favoursSharing) this.#patience = 1;
    else if (wasTrial) this.#patience = Math.min(2 * this.#patience, Math.ceil(loss / TRIAL_COST) || 1);
    this.#windows = wasTrial || favoursSharing !== this.#favoursSharing ? 0 : this.#windows + 1;
    this.#favoursSharing = favoursSharing;
    this.shares = this.#windows < this.#patience ? favoursSharing : !favoursSharing;
  }
}
