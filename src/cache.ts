/** Remembers computed values up to a total cost, and forgets the least recently used first. */
export class Cache<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; cost: number; used: boolean }>();
  readonly #budget: number;
  readonly #costOf: (value: Value) => number;
  #total = 0;

  constructor(budget: number, costOf: (value: Value) => number = () => 1) {
    this.#budget = budget;
    this.#costOf = costOf;
  }

  get(key: Key, compute: () => Value): Value {
    const known = this.#entries.get(key);
    if (known) {
      // A mark is cheaper than moving the entry on every hit; eviction gives marked entries a second chance.
      known.used = true;
      return known.value;
    }
    const value = compute();
    const cost = this.#costOf(value);
    this.#makeRoom(cost);
    this.#entries.set(key, { value, cost, used: false });
    this.#total += cost;
    return value;
  }

  #makeRoom(cost: number): void {
    for (const [key, entry] of this.#entries) {
      if (this.#total + cost <= this.#budget) return;
      this.#entries.delete(key);
      if (entry.used) this.#entries.set(key, { ...entry, used: false });
      else this.#total -= entry.cost;
    }
  }
}
