/** What kind of thing was refused. Codes are stable; messages may improve. */
export type ErrorCode =
  | "syntax"
  | "unknown-name"
  | "bad-vocabulary"
  | "bad-claim"
  | "impossible-claim"
  | "misleading-claim"
  | "bad-automaton"
  | "bad-shape"
  | "bad-value"
  | "bad-option"
  | "empty"
  | "limit"
  | "bad-file"
  | "bad-use"
  | "backend"
  | "diverged"
  | "undetermined"
  | "no-policy";

/** Every refusal. The message names the bad value and what to do instead. */
export class TempogradError extends Error {
  override readonly name: string = "TempogradError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Runs `action`, and puts `place` ("example 3") before the message of any refusal. */
export function within<T>(place: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof TempogradError) error.message = `${place}: ${error.message}`;
    throw error;
  }
}
