import { expect } from "chai";
import { learn, loadModel } from "../../src/index.ts";
import { blobs, expectRefusal, failure, vocabulary } from "./blobs.ts";

describe("checkpoints", () => {
  const { examples } = blobs({ count: 96 });

  for (const [name, more] of Object.entries({
    "a run that stops by itself": {},
    "a run with validation": { validation: blobs({ seed: 2, count: 12 }).examples, epochs: 9 },
    "a run of one trajectory a step": { batchSize: 1, epochs: 2 },
  })) {
    it(`resume ${name} to the same bytes, from any step`, async () => {
      const options = { vocabulary, seed: 3, ...more };
      const saved = [];
      const onCheckpoint = (bytes) => saved.push(bytes);
      const whole = (await learn(examples, { ...options, onCheckpoint, checkpointSeconds: 0 })).save();
      for (const resume of [saved[1], saved[saved.length >> 1], saved.at(-3), saved.at(-1)]) {
        expect((await learn(examples, { ...options, resume })).save()).to.eql(whole);
      }
    });
  }

  async function interrupted(options) {
    const controller = new AbortController();
    let checkpoint: Uint8Array;
    const error = await failure(() =>
      learn(examples, {
        ...options,
        signal: controller.signal,
        onProgress: ({ epoch }) => epoch === 2 && controller.abort(),
        onCheckpoint: (bytes) => {
          checkpoint = bytes;
        },
      }),
    );
    expect(error.name).to.equal("AbortError");
    return checkpoint;
  }

  it("are left by an abort, and skip the work already done", async () => {
    const options = { vocabulary, epochs: 4 };
    const epochs = [];
    const resume = await interrupted(options);
    const model = await learn(examples, { ...options, resume, onProgress: ({ epoch }) => epochs.push(epoch) });
    expect(epochs).to.eql([3, 4]);
    expect(model.save()).to.eql((await learn(examples, options)).save());
  });

  it("are refused for other data or options, when cut short, and as models", async () => {
    const resume = await interrupted({ vocabulary });
    const moved = examples.map((example) => ({ ...example, frames: example.frames.map((f) => f.map((x) => x + 1)) }));
    await expectRefusal(() => learn(examples, { vocabulary, resume, seed: 5 }), "bad-use", /its seed/);
    await expectRefusal(() => learn(examples.slice(1), { vocabulary, resume }), "bad-use", /its examples/);
    await expectRefusal(() => learn(moved, { vocabulary, resume }), "bad-use", /its examples/);
    const [first, ...rest] = examples;
    const edited = { ...first, frames: first.frames.with(1, first.frames[1].with(2, 0.125)) };
    await expectRefusal(() => learn([edited, ...rest], { vocabulary, resume }), "bad-use", /its examples/);
    await expectRefusal(
      () => learn([{ ...first, completes: "F b" }, ...rest], { vocabulary, resume }),
      "bad-use",
      /its examples/,
    );
    await expectRefusal(
      () => learn(examples, { vocabulary, resume: resume.with(-5, resume.at(-5) ^ 1) }),
      "bad-file",
      /checksum/,
    );
    await expectRefusal(() => learn(examples, { vocabulary, resume: resume.subarray(0, -9) }), "bad-file", /./);
    await expectRefusal(() => loadModel(resume), "bad-file", /not a tempograd model.*checkpoint/);
  });
});
