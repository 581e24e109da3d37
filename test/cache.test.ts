import { expect } from "chai";
import { Cache } from "../src/cache.ts";

describe("Cache", () => {
  it("stays within its budget, and keeps what is in use", () => {
    const cache = new Cache(2);
    const computed = [];
    for (const key of "abacadab") cache.get(key, () => computed.push(key));
    expect(computed.join("")).to.equal("abcdb");
  });
});
