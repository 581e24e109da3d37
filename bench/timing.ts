/** The median time of one call, in seconds, after as long again to warm up. */
export function secondsPerCall(run: () => unknown, budget = 0.15): number {
  const batch = (calls: number): number => {
    const start = performance.now();
    for (let i = 0; i < calls; i++) run();
    return (performance.now() - start) / 1000;
  };
  // Batches of a millisecond or more dwarf the clock's own cost.
  let calls = 1;
  while (batch(calls) < 1e-3) calls *= 2;
  const times: number[] = [];
  for (let spent = 0; spent < 2 * budget || times.length < 6; spent += times[times.length - 1])
    times.push(batch(calls));
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  return warm[warm.length >> 1] / calls;
}
