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
