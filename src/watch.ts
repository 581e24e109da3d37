import { resolveVocabulary } from "./automata/vocabulary.ts";
import { TempogradError } from "./errors.ts";
import type { Subject } from "./gltl/compile.ts";
import { Stream } from "./learn/model/stream.ts";
import { show } from "./text.ts";
import { monitor, type Reading } from "./trace/monitor.ts";

export interface Watch {
  /** After the latest frame whose label is final. It is absent until there is one. */
  readonly reading?: Reading;
  /** The number of frames that it has seen. */
  readonly frames: number;
}

/**
 * Follows a rule on a stream's final labels, from now on. On raw probabilities a rule such as `G !fall` would decay,
 * since each frame's small doubt counts as a fresh chance of a fall.
 */
export function watch(stream: Stream, rule: Subject): Watch {
  if (!(stream instanceof Stream)) {
    throw new TempogradError("bad-use", `watch takes a stream from model.stream(), not ${show(stream)}.`);
  }
  const vocabulary = resolveVocabulary(stream.vocabulary);
  const { width, variables } = vocabulary.layout;
  const watcher = monitor(rule, { vocabulary: stream.vocabulary, rate: stream.frameRate });
  const state: { reading?: Reading; frames: number } = { reading: undefined, frames: 0 };
  const row = new Float64Array(width);
  stream.onFrame((names) => {
    const values = vocabulary.valuesOf(names);
    row.fill(0);
    for (const [v, { kind, column }] of variables.entries()) {
      if (kind === "sigmoid") row[column] = values[v];
      else row[column + values[v]] = 1;
    }
    state.reading = watcher.push(row);
    state.frames++;
  });
  return state;
}
