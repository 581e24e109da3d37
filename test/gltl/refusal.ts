import { expect } from "chai";
import { TempogradError } from "../../src/errors.ts";

/** The message of the refusal that `action` must meet. */
export function refusal(code, action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof TempogradError)) throw error;
    expect(error.code, error.message).to.equal(code);
    return error.message;
  }
  expect.fail(`Expected a refusal with the code ${code}.`);
}
