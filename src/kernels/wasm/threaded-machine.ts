import { Governor } from "./governor.ts";
import { type KernelFamily, LEAST_TASK, Machine } from "./machine.ts";
import { MOST_TASKS, Pool } from "./threads.ts";

/** Longer shares are cut again, so that a slow thread does not hold up the rest. */
const LONGEST_TASK = 4_000_000;
/** A worker takes about this many cycles to start, so none starts until as many could have been shared. */
const STARTUP = 100_000_000;

/** A machine that shares large splits with worker threads. */
export class ThreadedMachine extends Machine {
  #pool: Pool | undefined;
  readonly #governor = new Governor();
  /**
   * The cycles of work to do before the workers start; and of the outermost arena, when it was opened and its cycles
   * that could be shared. A field that turned fractional would make V8 discard all code that had met a machine.
   */
  readonly #tally = { untilStart: STARTUP, opened: 0, shareable: 0 };
  #state: "free" | "sharing" | "recording" = "free";

  override enter(): void {
    super.enter();
    if (this.marks.length > 1 || !this.#pool) return;
    this.#tally.opened = performance.now();
    this.#tally.shareable = 0;
  }

  override leave(): void {
    super.leave();
    if (this.marks.length > 0 || !this.#tally.opened || !this.#tally.shareable) return;
    this.#governor.note(performance.now() - this.#tally.opened, this.#tally.shareable);
    this.#tally.opened = 0;
  }

  override run(family: KernelFamily, variant: number, args: readonly number[]): void {
    if (this.#state === "recording") this.#pool?.record(family(this.lanes, variant), args);
    else super.run(family, variant, args);
  }

  override split(count: number, cycles: number, part: (from: number, to: number) => void): void {
    const tasks = count === 0 || cycles < 2 * LEAST_TASK ? 1 : this.#tasksFor(count, cycles);
    if (tasks > 1) this.withScratch(() => this.#share(count, tasks, part));
    else super.split(count, cycles, part);
  }

  override dispose(): void {
    this.#pool?.dispose();
    super.dispose();
  }

  #tasksFor(count: number, cycles: number): number {
    const threads = Math.min(this.threads, count, Math.floor(cycles / LEAST_TASK));
    if (threads < 2 || this.#state !== "free") return 1;
    if (this.#pool?.dismissed) {
      this.#pool = undefined;
      this.#tally.untilStart = STARTUP;
    }
    this.#tally.shareable += cycles;
    // Short kernels count for less: while JavaScript takes much of the time, its compiler has better use for a core.
    this.#tally.untilStart -= cycles * Math.min(1, (2 * cycles) / LONGEST_TASK);
    if (this.#tally.untilStart > 0 || (this.#pool && !this.#governor.shares)) return 1;
    return Math.min(count, MOST_TASKS, threads * Math.min(4, Math.ceil(cycles / threads / LONGEST_TASK)));
  }

  /** Records all parts but the last for the workers, and runs that one here. */
  #share(count: number, tasks: number, part: (from: number, to: number) => void): void {
    this.#pool ??= new Pool(this.heap, this.threads - 1);
    const bound = (task: number): number => Math.floor((task * count) / tasks);
    try {
      this.#state = "recording";
      for (let task = 1; task < tasks; task++) {
        this.peak = this.heap.top;
        part(bound(task - 1), bound(task));
        this.#pool.post();
        // Tasks run at once, so each needs scratch of its own.
        this.heap.top = this.peak;
      }
      this.#state = "sharing";
      part(bound(tasks - 1), count);
    } finally {
      this.#state = "free";
      this.#pool.finish();
    }
  }
}
