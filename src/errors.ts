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
  | "needs-eval"
  | "diverged"
  | "undetermined"
  | "no-policy";

export interface RefusalOptions extends ErrorOptions {
  /** The option at fault. Default: the first that `advice` names. */
  readonly option?: string;
  /**
   * The message's last words, which name options in backticks, as in "Set `header: true`." The command spells those as
   * flags, so they must hold no text of the user's.
   */
  readonly advice?: string;
}

/** Every refusal. The message names the bad value and what to do instead. */
export class TempogradError extends Error {
  override readonly name: string = "TempogradError";
  readonly code: ErrorCode;
  /** The option that is at fault, or that would settle the matter. */
  readonly option?: string;
  /** @internal */
  readonly advice?: string;

  constructor(code: ErrorCode, message: string, options: RefusalOptions = {}) {
    super(message.endsWith(options.advice ?? "") ? message : `${message} ${options.advice}`, options);
    this.code = code;
    this.option = options.option ?? options.advice?.match(/`(\w+)/)?.[1];
    this.advice = options.advice;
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
