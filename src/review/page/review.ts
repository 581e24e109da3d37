/** What the page is showing, and what each action does to it. */
import { barAt } from "../../report/timeline/data.ts";
import { nameOf } from "../../report/timeline/layout.ts";
import type { Answer, Edit, Moment, Outline, Results, Status } from "../protocol.ts";
import { get, post, Unreachable } from "./api.ts";
import { byId, create, percent, setEnabled, setText } from "./dom.ts";
import { Keypad } from "./keypad.ts";
import { markRecording, showRecordings, showStatus, showVerdict } from "./panels.ts";
import { Player } from "./player.ts";
import { Plot, type Span } from "./plot.ts";

/** A change that this tab made, and can undo. The list outlasts a reload. */
interface Step extends Span {
  readonly recording: number;
  readonly edit: Edit;
  readonly wasAsked: boolean;
}

const SOURCES = { predicted: "model", claim: "claim", labels: "given", answers: "you" };
const MOST_STEPS = 500;
/** The fewest rows around a question. */
const LEAST_CONTEXT = 24;

export class Review {
  readonly keypad: Keypad;
  readonly #outline: Outline;
  readonly #player: Player;
  readonly #steps: Step[] = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");
  #results: Results = { fits: [] };
  #status?: Status;
  #plot?: Plot;
  #isAsking = false;
  /** It stays until it is answered, even if a new model would rather ask another. */
  #question?: Moment;
  #cursor = 0;
  #selection?: Span;
  #hovered?: number;
  #playing?: number;
  #failure?: Error;
  /** Until the user does anything, a new model opens the recording that it fits worst. */
  #isUntouched = true;
  #queue: Promise<void> = Promise.resolve();
  #isSaving = false;

  constructor(outline: Outline) {
    this.#outline = outline;
    this.keypad = new Keypad(outline, (names) => this.label(names));
    this.#player = new Player((row) => this.#follow(row), this.fail);
  }

  get plot(): Plot | undefined {
    return this.#plot;
  }

  fail = (error: unknown): void => {
    this.#failure = error as Error;
    this.#render();
  };

  /** Asks the server what has changed, whether by a job, another tab or another program. */
  poll(): Promise<void> {
    return this.#enqueue(() => this.#sync());
  }

  command(name: "train" | "stop"): void {
    this.#act(() => post(name));
  }

  save(what: "model" | "intervals"): void {
    this.#act(async () => setText("message", `Saved the ${what} as ${await post("save", { what })}.`));
  }

  browse(recording: number): void {
    this.#act(() => this.#open(recording));
  }

  /** Opens the recording so many places down the list. */
  step(places: number): void {
    this.#act(async () => {
      const { fits } = this.#results;
      const next = fits[fits.findIndex(({ recording }) => recording === this.#plot?.recording) + places];
      if (next) await this.#open(next.recording);
    });
  }

  toggleAsking(): void {
    this.#act(async () => {
      const plot = this.#plot as Plot;
      if (this.#isAsking) return this.#open(plot.recording, plot.view, this.#cursor);
      this.#isAsking = true;
      if (!this.#status?.question) await post("ask");
    });
  }

  escape(): void {
    if (this.#selection) this.pick(this.#cursor);
    else if (this.#isAsking) this.toggleAsking();
  }

  /** Labels the selection, or else the question's moment. Null is "cannot tell", and nothing erases. */
  label(names?: Answer["names"]): void {
    const [span, plot] = [this.#target, this.#plot];
    // A key that comes before the next question is shown cannot be meant for it.
    if (this.#isSaving || !plot) return;
    if (!span) {
      setText("message", "First drag over the rows to label, or answer questions.");
      return;
    }
    const [{ recording, clock }, wasAsked] = [plot, this.#selection === undefined];
    this.#isSaving = true;
    this.#act(async () => {
      const { edit, guess } = await post("label", { recording, ...span, names }).catch((error) => {
        setText("message", "That answer was not saved.");
        throw error;
      });
      this.#remember({ recording, ...span, edit, wasAsked });
      const place = `${clock.show(span.start)} to ${clock.show(span.end)}`;
      if (names === undefined) setText("message", `Erased your labels from ${place}.`);
      else if (!wasAsked) setText("message", `Labelled ${place}: ${nameOf({ names })}.`);
      else
        setText(
          "message",
          `You said: ${nameOf({ names })}.${guess ? ` The model said: ${nameOf({ names: guess })}.` : ""}`,
        );
      this.keypad.clear();
      this.#selection = undefined;
      if (wasAsked) this.#question = undefined;
    }).finally(() => {
      this.#isSaving = false;
    });
  }

  undo(): void {
    this.#act(async () => {
      const step = this.#steps.at(-1);
      if (!step) return setText("message", "This tab has nothing to undo. To remove a label, select it and erase it.");
      await post("undo", step.edit).catch((error) => {
        if (!(error instanceof Unreachable)) this.#remember();
        throw error;
      });
      this.#remember();
      setText("message", "Undone.");
      if (step.wasAsked) await this.#ask({ recording: step.recording, row: step.start });
      else if (step.recording !== this.#plot?.recording) await this.#open(step.recording, undefined, step.start);
    });
  }

  pick(row: number, selection?: Span): void {
    this.#player.stop();
    [this.#cursor, this.#selection, this.#isUntouched] = [row, selection, false];
    this.#player.seek(row);
    this.#plot?.reveal(row);
    this.#render();
  }

  /** Moves the cursor a little, or to the next boundary of any track. With `selects`, the selection follows it. */
  move(direction: 1 | -1, selects: boolean, toBoundary = false): void {
    const [{ view, details, tracks }, from] = [this.#plot as Plot, this.#cursor];
    const edges = tracks.flatMap(({ bars }) => bars.flatMap(({ start, end }) => [start, end]));
    const ahead = edges.map((edge) => direction * (edge - from)).filter((distance) => distance > 0);
    const length = view.end - view.start;
    const distance = toBoundary ? ahead.reduce((a, b) => Math.min(a, b), length) : length / 100;
    const row = Math.max(0, Math.min(details.rows - 1, from + direction * Math.ceil(distance)));
    const { start = from, end = from + 1 } = this.#selection ?? {};
    const anchor = from === start ? end - 1 : start;
    this.pick(row, selects ? { start: Math.min(anchor, row), end: Math.max(anchor, row) + 1 } : undefined);
  }

  zoom(factor: number): void {
    this.#plot?.zoom(factor, this.#question?.row ?? this.#cursor);
  }

  /** Plays the selection, a question's surroundings, or on from the cursor. */
  togglePlaying(): void {
    const { view, details } = this.#plot as Plot;
    const [row, reach] = [this.#question?.row, Math.ceil((view.end - view.start) / 6)];
    const around = row === this.#cursor && {
      start: Math.max(0, row - reach),
      end: Math.min(details.rows, row + reach),
    };
    if (this.#player.isPlaying) this.#player.stop();
    else this.#player.play(this.#selection ?? (around || { start: this.#cursor, end: details.rows })).catch(this.fail);
  }

  get #target(): Span | undefined {
    return this.#selection ?? (this.#question && { start: this.#question.row, end: this.#question.row + 1 });
  }

  /** Work that talks to the server runs in order, so that no answer meets a page that is half changed. */
  #enqueue(work: () => Promise<unknown>): Promise<void> {
    this.#queue = this.#queue.then(work).then(() => this.#render(), this.fail);
    return this.#queue;
  }

  #act(action: () => Promise<unknown>): Promise<void> {
    this.#isUntouched = false;
    return this.#enqueue(async () => {
      this.#failure = undefined;
      await action();
      await this.#sync();
    });
  }

  async #sync(): Promise<void> {
    const [before, status] = [this.#status, await get("status")];
    const isNewModel = status.modelVersion !== before?.modelVersion;
    if (isNewModel) {
      this.#results = await get("results");
      showRecordings(this.#outline, this.#results);
      showVerdict(this.#results);
      if (this.#plot) markRecording(this.#plot.recording);
    }
    this.#status = status;
    if (status.answersVersion === -1) return;
    if (this.#failure instanceof Unreachable || before?.answersVersion === -1) this.#failure = undefined;
    if (this.#isAsking && !this.#question && status.question) await this.#ask(status.question);
    else if (!this.#plot || (isNewModel && this.#isUntouched)) await this.#open(this.#results.fits[0].recording);
    else if (isNewModel || status.answersVersion !== before?.answersVersion) await this.#plot.load();
  }

  #ask(question: Moment): Promise<void> {
    const { recording, row } = question;
    const reach = Math.max(LEAST_CONTEXT, this.#results.context ?? 0) / 2;
    return this.#open(recording, { start: row - reach, end: row + reach }, row, question);
  }

  async #open(recording: number, view?: Span, cursor = 0, question?: Moment): Promise<void> {
    const details = recording === this.#plot?.recording ? this.#plot.details : await get("details", { recording });
    const settings = { recording, details, view, names: this.#outline.names, isBlind: question !== undefined };
    const plot = new Plot(byId("timeline"), settings, {
      marks: () => ({
        cursor: this.#playing ?? this.#cursor,
        selection: this.#selection,
        question: this.#question?.row,
      }),
      pick: (row, selection) => this.pick(row, selection),
      hover: (row) => {
        this.#hovered = row;
        this.#renderPosition();
      },
      drawn: () => this.#renderPosition(),
      fail: this.fail,
    });
    await plot.load();
    this.#player.open(plot);
    this.#plot?.destroy();
    [this.#plot, this.#question, this.#isAsking] = [plot, question, question !== undefined];
    [this.#cursor, this.#selection, this.#hovered] = [cursor, undefined, undefined];
    plot.mount();
    this.#player.seek(cursor);
    markRecording(recording);
    setText("recording", this.#outline.recordings[recording]);
    const claims = details.claims.map(({ text, start, end }) =>
      create("p", end - start < details.rows ? `${plot.clock.show(start)} to ${plot.clock.show(end)}, ${text}` : text),
    );
    byId("claims").replaceChildren(...claims);
  }

  /** Adds a step, or without one drops the last. */
  #remember(step?: Step): void {
    if (step) this.#steps.push(step);
    else this.#steps.pop();
    sessionStorage.setItem(location.pathname, JSON.stringify(this.#steps.slice(-MOST_STEPS)));
  }

  #follow(row?: number): void {
    const isOpenEnded = !this.#selection && !this.#question;
    if (row === undefined && isOpenEnded) this.#cursor = this.#playing ?? this.#cursor;
    this.#playing = row;
    if (row === undefined) this.#player.seek(this.#cursor);
    this.#plot?.reveal(row ?? this.#cursor);
    byId("play").ariaPressed = `${row !== undefined}`;
  }

  #prompt(): string {
    const { clock } = this.#plot ?? {};
    const what = this.#outline.isExclusive ? "Which class is" : "Which names hold";
    if (clock && this.#selection)
      return `${what} from ${clock.show(this.#selection.start)} to ${clock.show(this.#selection.end)}?`;
    if (clock && this.#question) return `${what} at the orange mark, at ${clock.show(this.#question.row)}?`;
    if (!this.#isAsking) return "Drag over the timeline to label an interval.";
    if (this.#status?.activity) return "Questions will come when the model has chosen them.";
    if (!this.#results.report) return "Questions come from a model. Train one first.";
    return "No question is left. Retrain, or label intervals by dragging.";
  }

  #render(): void {
    const error = this.#failure?.message ?? this.#status?.error;
    byId("error").hidden = error === undefined;
    setText("error", error ?? "");
    if (this.#status) showStatus(this.#outline, this.#status, this.#results.report !== undefined);
    setText("prompt", this.#prompt());
    setText("mode-text", this.#isAsking ? "Back to browsing" : "Answer questions");
    byId("mode").classList.toggle(
      "urged",
      !this.#isAsking && !this.#status?.isStale && !!this.#results.report?.momentsNeeded,
    );
    byId("play").hidden = !this.#player.canPlay;
    byId("erase").hidden = !this.#selection;
    setEnabled(byId("undo"), this.#steps.length > 0);
    this.keypad.setEnabled(this.#target !== undefined);
  }

  #renderPosition(): void {
    if (!this.#plot) return;
    const [{ clock, tracks, view, details }, row] = [this.#plot, this.#hovered ?? this.#playing ?? this.#cursor];
    const said = tracks.flatMap(({ kind, bars }) => {
      const bar = barAt(bars, row);
      return bar
        ? `${SOURCES[kind]}: ${nameOf(bar)}${bar.confidence === undefined ? "" : ` ${percent(bar.confidence)}`}`
        : [];
    });
    const hidden = this.#question ? ["the model's guess is hidden until you answer"] : [];
    setText("readout", [clock.show(row) + (clock.isKnown ? `, row ${row}` : ""), ...said, ...hidden].join(" · "));
    const [pan, spare] = [byId<HTMLInputElement>("pan"), details.rows - (view.end - view.start)];
    pan.disabled = spare < 1;
    pan.valueAsNumber = spare < 1 ? 0 : view.start / spare;
  }
}
