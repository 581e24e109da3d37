/** At most `most` of the items, evenly spaced. */
export function spaced<T>(items: readonly T[], most: number): T[] {
  const size = Math.min(most, items.length);
  return Array.from({ length: size }, (_, i) => items[Math.floor((i * items.length) / size)]);
}

/** The different items, commonest first. */
export function byFrequency<T>(items: Iterable<T>): T[] {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([item]) => item);
}
