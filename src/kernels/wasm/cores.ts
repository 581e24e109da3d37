/** How many cores a Node process may use. In Node 20, `availableParallelism` ignores a container's CPU quota. */

/** A file's text, or "" if it cannot be read. */
type Read = (path: string) => string;

/** The least quota, in cores, of this process's control group and of those above it. Linux has two layouts of them. */
export function cpuQuota(read: Read): number {
  let cores = Infinity;
  for (const [, controllers, group] of read("/proc/self/cgroup").matchAll(/^\d+:([^:\n]*):(.*)$/gm)) {
    if (controllers && !controllers.split(",").includes("cpu")) continue;
    const names = group.split("/");
    for (let depth = 1; depth <= names.length; depth++) {
      const folder = `/sys/fs/cgroup${controllers && "/cpu"}${names.slice(0, depth).join("/")}`;
      const [quota, period] = controllers
        ? ["quota", "period"].map((name) => read(`${folder}/cpu.cfs_${name}_us`))
        : read(`${folder}/cpu.max`).split(" ");
      if (+quota > 0 && +period > 0) cores = Math.min(cores, +quota / +period);
    }
  }
  return cores;
}

function readOrNothing(path: string): string {
  try {
    return process.getBuiltinModule("node:fs").readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

let cores: number | undefined;

/** A quota is rounded down, since a thread that is throttled holds up the others. */
export function usableCores(): number {
  // Deno would ask its user for leave to read the files.
  cores ??= Math.min(
    process.getBuiltinModule("node:os").availableParallelism(),
    "Deno" in globalThis ? Infinity : Math.max(1, Math.floor(cpuQuota(readOrNothing))),
  );
  return cores;
}
