import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import fc from "fast-check";
import { readManifest, readRecordings } from "../../src/node.ts";
import { expectAdvice, expectRefusal, npy, png, scratchFolder, survives, wav } from "./scratch.ts";

const fixture = (name) => `test/io/fixtures/${name}`;
const valuesOf = (path, options) => [...readRecordings(path, options)[0].frames.data];

describe("sounds", () => {
  const { write } = scratchFolder();
  const SAMPLES = [-1, -0.5, 0, 0.25];

  for (const [form, samples, size] of [
    ["8-bit", Uint8Array.of(0, 64, 128, 160)],
    ["16-bit", Int16Array.from(SAMPLES, (x) => x * 2 ** 15)],
    ["24-bit", Uint8Array.of(0, 0, 0x80, 0, 0, 0xc0, 0, 0, 0, 0, 0, 0x20), 3],
    ["32-bit", Int32Array.from(SAMPLES, (x) => x * 2 ** 31)],
    ["float", Float32Array.from(SAMPLES)],
    ["double", Float64Array.from(SAMPLES)],
  ]) {
    it(`reads ${form} samples`, () => {
      for (const extensible of [false, true]) {
        const [{ frames, rate, audio }] = readRecordings(
          write("a.wav", wav(samples, 96000, { channels: 2, size, extensible })),
        );
        expect([frames.shape, [...frames.data], rate, audio]).to.eql([[2, 2], SAMPLES, 96000, true]);
      }
    });
  }

  it("reads what there is of a recording that was cut off, and says so", () => {
    const [{ frames, notes }] = readRecordings(write("a.wav", wav(Float32Array.from(SAMPLES), 8000).subarray(0, -14)));
    expect([frames.shape, notes[0].includes("cut short")]).to.eql([[3, 1], true]);
  });

  it("reads or refuses any damaged file", () => {
    const wholes = [
      ["a.wav", wav(new Int16Array(8), 8000)],
      ["a.npz", readFileSync(fixture("two.npz"))],
      ["a.jpg", readFileSync(fixture("pictures/turned-6.jpg"))],
    ];
    const property = fc.property(
      fc.constantFrom(...wholes),
      fc.nat(),
      fc.nat(255),
      fc.option(fc.nat(99)),
      ([name, whole], at, byte, cut) => {
        const bytes = Buffer.from(whole.subarray(0, at % 3 ? undefined : (cut ?? 0)));
        bytes[at % bytes.length] = byte;
        survives(() => readRecordings(write(name, bytes), { array: "x" }));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("archives and unknown files", () => {
  const { write } = scratchFolder();

  // NumPy wrote the fixtures.
  it("reads .npz and .npy.gz, and asks which array is meant", () => {
    expect(valuesOf(fixture("one.npz"))).to.eql([0, 1, 2, 3, 4, 5]);
    expect(valuesOf(fixture("two.npz"), { array: "y" })).to.eql([0, 1, 1]);
    expectAdvice(() => valuesOf(fixture("two.npz")), "array", /"x", "y"/);
    expect(valuesOf(write("a.npy.gz", gzipSync(npy("|u1", [2], Uint8Array.of(4, 5)))))).to.eql([4, 5]);
  });

  it("advises on arrays that have their steps last", () => {
    expect(valuesOf(fixture("one.npz"), { transpose: true })).to.eql([0, 2, 4, 1, 3, 5]);
    for (const steps of [50, 400]) write(`${steps}.npy`, npy("|u1", [3, steps], new Uint8Array(3 * steps)));
    const manifest = write("m.csv", "file,satisfies\n50.npy,a\n400.npy,b");
    expectAdvice(() => readManifest(manifest), "transpose");
    expect(readManifest(manifest, { transpose: true }).examples[1].frames.shape).to.eql([400, 3]);
    expect(readManifest(write("m.csv", "file,satisfies\n400.npy,b")).notes[0]).to.include("transpose");
  });

  it("names an unknown extension, and still knows IDX by its bytes", () => {
    expectRefusal(() => valuesOf(write("a.xlsx", "PK")), /extension, ".xlsx", is unknown. Save it as CSV/);
    expectRefusal(() => valuesOf(write("a.xyz.gz", gzipSync("1,2"))), /extension, ".xyz", is unknown/);
    expect(valuesOf(write("labels.idx1-ubyte", Uint8Array.of(0, 0, 8, 1, 0, 0, 0, 1, 7)))).to.eql([7]);
  });
});

describe("pictures", () => {
  const { write, path } = scratchFolder();

  // Pillow wrote the fixtures: each orientation, and JPEG coded as RGB, as CMYK and progressively.
  it("shows each as a viewer would, whatever follows its end", () => {
    const [{ files, frames }] = readRecordings(fixture("pictures"));
    expect(frames.shape).to.eql([11, 16, 32, 3]);
    for (const file of files) {
      const padded = write(file, Buffer.concat([readFileSync(file), Buffer.from("more\xff\xd8", "latin1")]));
      expect(
        valuesOf(padded, { resize: [2, 2] })
          .map((value) => Math.round(value / 32) / 8)
          .join(""),
        file,
      ).to.equal("100010001111");
    }
  });

  it("reads 8 and 16 bits on one scale", () => {
    write(
      "depths/1.png",
      png(4, 1, () => [115, 115, 115, 255]),
    );
    write("depths/2.png", readFileSync(fixture("cases/thermal/0.png")));
    expect(
      valuesOf(path("depths"), { gray: true })
        .map((value) => Math.round(257 * value))
        .slice(3, 5),
    ).to.eql([115 * 257, 29500]);
  });

  it("skips none in silence", () => {
    write(
      "some/1.png",
      png(1, 1, () => [0, 0, 0, 255]),
    );
    write("some/2.png.bak", "");
    expect(readRecordings(path("some"))[0].notes[0]).to.include('"2.png.bak"');
    write("some/3.bmp", "");
    expectRefusal(() => readRecordings(path("some")), /"3.bmp" is not PNG or JPEG/);
  });
});
