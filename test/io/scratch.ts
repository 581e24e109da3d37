import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { PNG } from "pngjs";
import { TempogradError } from "../../src/errors.ts";

/** A folder that lasts as long as the enclosing suite. `write` gives the path that it wrote. */
export function scratchFolder() {
  let root = "";
  before(() => {
    root = mkdtempSync(join(tmpdir(), "tempograd-"));
  });
  after(() => rmSync(root, { recursive: true }));
  const path = (name = "") => join(root, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  };
  return { path, write };
}

export function expectRefusal(action, pattern) {
  expect(action).to.throw(TempogradError, pattern);
}

/** Passes if `action` succeeds or refuses, and fails on any other error. */
export function survives(action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof TempogradError)) throw error;
  }
}

export function npy(descr, shape, body, order = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.join(", ")},), }`.padEnd(118);
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, "latin1"), new Uint8Array(body.buffer)]);
}

/** `pixel(x, y)` gives red, green, blue and opacity. */
export function bitmap(width, height, pixel) {
  const data = Buffer.from(
    Array.from({ length: width * height }, (_, i) => pixel(i % width, Math.floor(i / width))).flat(),
  );
  return { width, height, data };
}

export function png(width, height, pixel) {
  return PNG.sync.write(bitmap(width, height, pixel));
}

/** Passes if `action` refuses, and names `option` as what would settle the matter. */
export function expectAdvice(action, option, pattern = /./) {
  expect(action).to.throw(TempogradError, pattern).with.property("option", option);
}

/** `samples` is a typed array, or with `size` their bytes. */
export function wav(samples, rate, { channels = 1, size = samples.BYTES_PER_ELEMENT, extensible = false } = {}) {
  const coding = /Float/.test(samples.constructor.name) ? 3 : 1;
  const chunk = (tag, body) => {
    const bytes = Buffer.from(body.buffer ?? body, body.byteOffset, body.byteLength);
    return Buffer.concat([
      Buffer.from(tag),
      new Uint8Array(Uint32Array.of(bytes.length).buffer),
      bytes,
      Buffer.alloc(bytes.length % 2),
    ]);
  };
  const format = [extensible ? 0xfffe : coding, channels, rate, rate >> 16, 0, 0, size * channels, 8 * size];
  if (extensible) format.push(22, 8 * size, 0, 0, coding, 0, 0, 0, 0, 0, 0, 0);
  const chunks = [
    chunk("JUNK", Buffer.from("odd")),
    chunk("fmt ", Uint16Array.from(format)),
    chunk("data", samples),
    chunk("LIST", Buffer.from("INFO")),
  ];
  return chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), ...chunks]));
}
