/** A machine that many callers share, with lasting copies of their weights. */
import type { FloatArray } from "../../arrays.ts";
import { Machine } from "./machine.ts";

/** Past this many kept weights (64 MiB), all are dropped, and those still in use are copied in again. */
const MOST_KEPT = 2 ** 24;

export class Host {
  readonly machine: Machine;
  #addresses = new WeakMap<FloatArray, number>();
  #kept = 0;

  constructor(machine: Machine) {
    this.machine = machine;
  }

  /** Outside any arena, so that the copies last. */
  keep(arrays: readonly FloatArray[]): void {
    if (this.#kept > MOST_KEPT) [this.#addresses, this.#kept, this.machine.heap.top] = [new WeakMap(), 0, 0];
    for (const array of arrays) {
      this.#addresses.set(array, this.machine.upload(array));
      this.#kept += array.length;
    }
  }

  holds(array: FloatArray): boolean {
    return this.#addresses.has(array);
  }

  addressOf(array?: FloatArray): number {
    return array ? (this.#addresses.get(array) ?? this.machine.upload(array)) : 0;
  }
}

/** Gives the machine that some models share. */
export type Hosting = () => Host;

/** The machine is held weakly, so that the memory and the workers of one large call are given back. */
export function hosting(open: () => Machine): Hosting {
  let known: WeakRef<Host> | undefined;
  return () => {
    let host = known?.deref();
    if (!host) {
      host = new Host(open());
      known = new WeakRef(host);
    }
    return host;
  };
}

export const ONE_THREAD: Hosting = hosting(() => new Machine("f32"));
