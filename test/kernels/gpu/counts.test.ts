// What the back end asks of a card, on a WebGPU device that counts and computes nothing.
import { expect } from "chai";
import { countingGpu } from "../../../bench/gpu/counting-device.ts";
import { count, openUnverified } from "../../../bench/gpu/counts.ts";
import { JOBS } from "../../../bench/gpu/jobs.ts";
import { readsPerMultiplyAdd } from "../../../bench/gpu/reads.ts";
import * as ad from "../../../src/autodiff/index.ts";

describe("what the gpu.js back end asks of a card", () => {
  for (const job of [JOBS.wide, JOBS.independent, JOBS.mixed]) {
    it(`is little for score on ${job.name}`, async () => {
      const { submits, threads, bytesAllocated, shaders, bytesHeld } = await count(job);
      expect(submits).to.be.within(1, 20);
      expect(threads / job.steps).to.be.within(1, 100);
      expect(bytesAllocated / job.inputBytes).to.be.within(2, 3);
      expect({ shaders, bytesHeld }).to.eql({ shaders: 0, bytesHeld: 0 });
    });
  }

  for (const job of [JOBS.long, JOBS.narrow, JOBS.lone]) {
    it(`is few submits and threads for ${job.name}`, async () => {
      const { submits, threads } = await count(job);
      expect(submits).to.be.within(1, 20);
      expect(threads / job.steps).to.be.within(1, 100);
    });
  }

  for (const job of [JOBS.matrices, JOBS.shared]) {
    it(`is few submits, and under two threads for each number of the input, for ${job.name}`, async () => {
      const { submits, threads } = await count(job);
      expect(submits).to.be.within(1, 20);
      expect(threads / (job.inputBytes / 4)).to.be.within(1, 2);
    });
  }

  for (const job of [JOBS.mlp, JOBS.conv]) {
    it(`is one submit, and none of the frames, for ${job.name}`, async () => {
      const { submits, bytesUploaded, bytesRead } = await count(job);
      expect({ submits, bytesRead }).to.eql({ submits: 1, bytesRead: 4 });
      expect(bytesUploaded).to.be.below(job.inputBytes / 20);
    });
  }

  it("is at most 0.7 reads for each multiply-add of a product, and about 0.25 for a large one", () => {
    const reads = readsPerMultiplyAdd();
    for (const [name, count] of Object.entries(reads)) expect(count, name).to.be.within(0.2, 0.7);
    expect(reads["matmul, 2,048³"]).to.be.closeTo(0.25, 0.01);
  });

  it("starts with the high-performance adapter, and shaders compiled side by side", async () => {
    const { gpu: device, requests, counts, most } = countingGpu();
    const gpu = await openUnverified(device);
    await JOBS.mlp.prepare(gpu).run();
    expect(requests).to.eql([{ powerPreference: "high-performance" }]);
    expect(most.compiling).to.equal(counts.shaders).and.be.above(10);
    await gpu.dispose();
  });

  it("divides a 4,096³ product into launches and submits that no driver would time out", async () => {
    const { gpu: device, counts, most } = countingGpu();
    const gpu = await openUnverified(device);
    const held = ad.resident(ad.zeros([4096, 4096]), { backend: gpu });
    await held.run((x) => ad.slice(ad.matmul(x, x), 0, 1));
    const threadWork = 8 * 8 * 4096;
    expect(most.threads * threadWork).to.be.at.most(2 ** 30);
    expect(4096 ** 3 / counts.submits).to.be.at.most(2 ** 32);
    await gpu.dispose();
  });

  it("is counted to the byte by usage(), and given back with the last array", async () => {
    const { gpu: device, counts } = countingGpu();
    const gpu = await openUnverified(device);
    const { run, dispose } = JOBS.conv.prepare(gpu);
    const held = [];
    for (let step = 0; step < 200; step++) {
      await run();
      held.push(counts.bytesHeld);
      expect(gpu.usage().bytesHeld).to.equal(counts.bytesHeld);
    }
    expect(Math.max(...held)).to.be.below(3 * held[0]);
    dispose();
    expect([gpu.usage().bytesHeld, counts.bytesHeld]).to.eql([0, 0]);
    await gpu.dispose();
  });
});
