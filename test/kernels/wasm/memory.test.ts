import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { cpuQuota } from "../../../src/kernels/wasm/cores.ts";

const source = (path) => JSON.stringify(new URL(`../../../src/${path}`, import.meta.url));

/** Runs code in a new process, whose runtime refuses the memories for which `refuses` holds, and gives what it prints. */
function underRefusals(refuses, code) {
  const program = `
    import { ThreadedMachine } from ${source("kernels/wasm/threaded-machine.ts")};
    const { Memory } = WebAssembly;
    let granted = 0;
    WebAssembly.Memory = function (wanted) {
      if ((${refuses})(wanted, granted)) throw new RangeError("Out of memory");
      granted++;
      return new Memory(wanted);
    };
    try { ${code} } catch (error) { console.log(error.code ?? error); }`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--import", "tsx", "--input-type=module", "-e", program]);
  return `${stdout}${stderr}`.trim();
}

describe("heaps when memories are scarce", () => {
  it("share one memory, in which no two live allocations overlap and freed room is used again", () => {
    const code = `const { shareMemory } = await import(${JSON.stringify(new URL("share-memory.ts", import.meta.url))});
      console.log(shareMemory());`;
    expect(underRefusals("(_, granted) => granted > 0", code)).to.equal("shared");
  });

  it("go on without threads, or in a smaller memory, and say limit when there is none", () => {
    const use = `const machine = new ThreadedMachine("f32", 2);
      console.log(machine.threads, machine.read(machine.upload([7]), 1)[0]);
      machine.allocate(2 ** 26);`;
    expect(underRefusals("({ shared }) => shared", use)).to.equal("1 7");
    expect(underRefusals("({ maximum }) => maximum > 2048", use)).to.equal("1 7\nlimit");
    expect(underRefusals("() => true", use)).to.equal("limit");
  });
});

describe("a container's CPU quota", () => {
  const quotaOf = (files) => cpuQuota((path) => files[path] ?? "");

  it("is the least on the way up from the process's group", () => {
    const files = {
      "/proc/self/cgroup": "0::/pods/one\n",
      "/sys/fs/cgroup/pods/one/cpu.max": "max 100000\n",
      "/sys/fs/cgroup/pods/cpu.max": "150000 100000\n",
      "/sys/fs/cgroup/cpu.max": "400000 100000\n",
    };
    expect(quotaOf(files)).to.equal(1.5);
  });

  it("is read from the older layout, and is no limit where none is set", () => {
    const files = (quota) => ({
      "/proc/self/cgroup": "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n",
      "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": quota,
      "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    });
    expect([files("200000\n"), files("-1\n"), {}].map(quotaOf)).to.eql([2, Infinity, Infinity]);
  });
});
