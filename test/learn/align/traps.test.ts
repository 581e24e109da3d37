import { expect } from "chai";
import { balancedAccuracyOn, makeTrap, TRAPS } from "../../../experiments/tasks/traps.ts";
import { learn } from "../../../src/index.ts";

describe("traps", () => {
  for (const [i, title] of Object.keys(TRAPS).entries()) {
    const isSolvable = i < 3;
    it(`${title}: ${isSolvable ? "learned" : "learned or flagged"}`, async () => {
      const trap = makeTrap(title, 11);
      const model = await learn(trap.examples, { ...trap.options, insist: true });
      const isFlagged = ["doubtful", "undetermined"].includes(model.report.verdict);
      if (isSolvable || !isFlagged) expect(balancedAccuracyOn(model, trap)).to.be.above(0.9);
      expect(model.report.verdict).not.to.equal("sound");
    });
  }
});
