#!/usr/bin/env node
import { run } from "./run.ts";

// A reader such as `head` may leave before the output ends, which is no fault.
process.stdout.on("error", ({ code, message }: NodeJS.ErrnoException) => {
  if (code !== "EPIPE") console.error(`tempograd: The output cannot be written (${message}).`);
  process.exit(code === "EPIPE" ? 0 : 1);
});

process.exitCode = await run(process.argv.slice(2), process);
