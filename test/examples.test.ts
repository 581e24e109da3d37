import { readdirSync } from "node:fs";
import { expect } from "chai";

describe("the example", () => {
  for (const file of readdirSync("examples").filter((name) => name !== "rooms.js")) {
    it(`${file} learns the rooms`, async () => {
      const lines = [];
      const { log } = console;
      console.log = (line) => lines.push(line);
      try {
        await import(`../examples/${file}`);
      } finally {
        console.log = log;
      }
      expect(Number(/Accuracy: ([\d.]+)/.exec(lines.join("\n"))[1])).to.be.above(0.95);
    });
  }
});
