/** The state of a review: the recordings, the answers, the latest model and the work under way. */
import { dirname, sep } from "node:path";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import type { Annotated } from "../io/dataset.ts";
import type { Report } from "../learn/public.ts";
import { barAt, barsIn, type Timeline, type Track } from "../report/timeline/data.ts";
import { quantile } from "../statistics.ts";
import type { AnswerFile } from "./answers.ts";
import type { Answer, Edit, Fit, Moment, Outline, Results, Saved, Status } from "./protocol.ts";
import { Recording } from "./recording.ts";
import type { NamedMoment, Reading } from "./survey.ts";

/** Trains a model unless it is given one, reads the recordings with it if asked to, and chooses questions. */
export interface Job {
  readonly model?: Uint8Array;
  readonly surveys: boolean;
  readonly questions: number;
}

export interface Outcome {
  readonly model: Uint8Array;
  readonly report: Report;
  readonly readings: readonly Reading[];
}

/** A job ends with its questions, or with an error. */
export type JobMessage =
  | { readonly kind: "progress"; readonly text: string; readonly share?: number }
  | ({ readonly kind: "outcome" } & Outcome)
  | { readonly kind: "questions"; readonly moments: readonly NamedMoment[] }
  | { readonly kind: "error"; readonly message: string };

export interface Project {
  readonly title: string;
  readonly vocabulary: Vocabulary;
  readonly audio: boolean;
  readonly recordings: readonly Annotated[];
  readonly answers: AnswerFile;
  /** The bytes of a model to begin with. Without one, the review begins by training. */
  readonly model?: Uint8Array;
  /** Starts a job where it cannot hold up the server, and gives a function that stops it. */
  start(job: Job, listen: (message: JobMessage) => void): () => void;
  /** Writes a file, and gives its path. */
  save(what: "model" | "intervals", outcome: Outcome): string;
}

/** Questions come this many at a time for each name, and more are chosen once so few are left. */
const QUESTIONS = { each: 12, few: 4 };
/** A question is shown amid this many runs of the usual length. */
const CONTEXT_RUNS = 6;

/** Names without the folders that they all share. */
function shortNames(names: readonly string[]): string[] {
  let folder = dirname(names[0].replace(/#.*/s, ""));
  while (folder !== dirname(folder) && !names.every((name) => name.startsWith(folder + sep))) folder = dirname(folder);
  return names.map((name) => (name.startsWith(folder + sep) ? name.slice(folder.length + 1) : name));
}

/** Claims that fit worse than chance come first. Past that the gain mostly measures length, so agreement decides. */
function compareFits(a: Fit, b: Fit): number {
  const [first, second] = [a, b].map(({ gain = 0, withClaims = 1, withLabels = 1 }) => [
    Math.min(0, gain),
    Math.min(withClaims, withLabels),
    gain,
  ]);
  return first.map((key, i) => key - second[i]).find(Boolean) ?? 0;
}

export class Session {
  readonly outline: Outline;
  readonly recordings: readonly Recording[];
  readonly #project: Project;
  readonly #indices: ReadonlyMap<string, number>;
  #outcome?: Outcome;
  /** By recording. */
  #readings: (Reading | undefined)[] = [];
  #questions: readonly Moment[] = [];
  #modelVersion = 0;
  /** The version of the answers that the model has seen. */
  #trainedOn?: number;
  #job?: { stop(): void; activity: NonNullable<Status["activity"]> };
  #error?: string;

  constructor(project: Project) {
    const { title, recordings, audio, answers, model } = project;
    const { names, groups } = resolveVocabulary(project.vocabulary);
    const all = recordings.map(({ excerpt }) => excerpt.series.name);
    const isExclusive = groups.length === 1 && "exclusive" in groups[0];
    this.outline = { title, names, isExclusive, answersPath: answers.path, recordings: shortNames(all) };
    this.recordings = recordings.map((known) => new Recording(known, audio));
    this.#indices = new Map(all.map((name, index) => [name, index]));
    this.#project = project;
    this.#run({ model, surveys: true });
  }

  get status(): Status {
    const { answers } = this.#project;
    const own = { modelVersion: this.#modelVersion, activity: this.#job?.activity, error: this.#error };
    try {
      const [answersVersion, { length }] = [answers.version, answers.all];
      const isStale = this.#trainedOn === undefined ? length > 0 : this.#trainedOn !== answersVersion;
      return { ...own, answersVersion, answers: length, isStale, question: this.#openQuestions()[0] };
    } catch (error) {
      // The file of answers was edited by hand, and has a slip in it.
      if (!(error instanceof TempogradError)) throw error;
      return { ...own, answersVersion: -1, answers: 0, isStale: false, error: error.message };
    }
  }

  get results(): Results {
    const fits = this.recordings.map((_, recording) => {
      const { gain, withClaims, withLabels } = this.#readings[recording] ?? {};
      // JSON has no infinity.
      return { recording, gain: gain && Math.max(gain, -Number.MAX_VALUE), withClaims, withLabels };
    });
    fits.sort(compareFits);
    const lengths = this.#readings.flatMap((reading) => reading?.predicted.map(({ start, end }) => end - start) ?? []);
    const context = lengths.length > 0 ? CONTEXT_RUNS * quantile(lengths, 0.7) : undefined;
    return { report: this.#outcome?.report, isLoaded: this.#trainedOn === undefined, fits, context };
  }

  /** Rows [start, end) in so many columns. A blind timeline has nothing that comes from the model. */
  timeline(recording: number, start: number, end: number, columns: number, isBlind: boolean): Timeline {
    const [{ signal, known }, reading] = [this.recordings[recording], isBlind ? undefined : this.#readings[recording]];
    const tracks: Track[] = [
      ...(reading ? [{ kind: "predicted", bars: reading.predicted } as const, ...reading.claims] : []),
      ...(known.labels.length > 0 ? [{ kind: "labels", bars: known.labels } as const] : []),
      { kind: "answers", bars: this.#project.answers.barsOf(recording) },
    ];
    const step = (end - start) / columns;
    return {
      signal: signal.draw(start, end, columns),
      tracks: tracks.map(({ kind, bars }) => ({ kind, bars: barsIn(bars, start, end, step) })),
    };
  }

  label(answer: Omit<Answer, "names"> & Partial<Answer>): Saved {
    // Refuses names that are unknown, or that cannot hold together.
    if (answer.names) resolveVocabulary(this.#project.vocabulary).valuesOf(answer.names);
    const wasAsked = this.#openQuestions().length;
    const edit = this.#project.answers.put(answer);
    const left = this.#openQuestions().length;
    if (left < wasAsked && left <= QUESTIONS.few) this.askMore();
    return { edit, guess: barAt(this.#readings[answer.recording]?.predicted ?? [], answer.start)?.names };
  }

  undo(edit: Edit): void {
    this.#project.answers.undo(edit);
  }

  askMore(): void {
    if (this.#outcome && !this.#job) this.#run({ model: this.#outcome.model, surveys: false });
  }

  train(): void {
    if (!this.#job?.activity.isTraining) this.#run({ surveys: true });
  }

  stop(): void {
    this.#job?.stop();
    this.#job = undefined;
  }

  save(what: "model" | "intervals"): string {
    if (!this.#outcome) throw new TempogradError("bad-use", "There is no model yet. Train one first.");
    return this.#project.save(what, this.#outcome);
  }

  #openQuestions(): Moment[] {
    const { all } = this.#project.answers;
    return this.#questions.filter(
      ({ recording, row }) => !all.some((one) => one.recording === recording && one.start <= row && row < one.end),
    );
  }

  #run({ model, surveys }: Omit<Job, "questions">): void {
    const { answers } = this.#project;
    const { version } = answers;
    // The learner does not hear of moments that the user could not tell, and may ask about them again.
    const questions = QUESTIONS.each * this.outline.names.length + answers.all.filter(({ names }) => !names).length;
    this.stop();
    const job = {
      activity: { text: "Reading the files", isTraining: !model } as NonNullable<Status["activity"]>,
      stop: this.#project.start({ model, surveys, questions }, (message) => {
        if (this.#job !== job) return;
        if (message.kind === "progress") job.activity = { ...job.activity, text: message.text, share: message.share };
        else if (message.kind === "outcome") {
          this.#accept(message, model ? undefined : version);
          job.activity = { text: "Choosing questions", isTraining: false };
        } else {
          if (message.kind === "error") this.#error = message.message;
          else this.#questions = message.moments.flatMap(({ name, row }) => this.#momentOf(name, row));
          this.stop();
        }
      }),
    };
    [this.#job, this.#error] = [job, undefined];
  }

  /** A job reads the manifest afresh, and so may know recordings that have been added since. */
  #momentOf(name: string, row: number): Moment[] {
    const recording = this.#indices.get(name);
    return recording !== undefined && row < this.recordings[recording].rows ? [{ recording, row }] : [];
  }

  #accept(outcome: Outcome, trainedOn?: number): void {
    const byName = new Map(outcome.readings.map((reading) => [reading.name, reading]));
    this.#readings = [...this.#indices.keys()].map((name) => byName.get(name));
    [this.#outcome, this.#trainedOn] = [outcome, trainedOn];
    this.#modelVersion++;
  }
}
