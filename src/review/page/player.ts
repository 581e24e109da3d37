/** Plays a recording's sound, or its video, and says which row is playing. */
import { request } from "./api.ts";
import { byId } from "./dom.ts";
import type { Plot, Span } from "./plot.ts";

/** Sound is fetched in pieces of this many seconds, one piece ahead. */
const PIECE_SECONDS = 4;

export class Player {
  readonly #video: HTMLVideoElement = byId("video");
  readonly #onRow: (row?: number) => void;
  #plot?: Plot;
  #playing?: { stop(): void; seconds(): number };

  /** `onRow` is told of each row that is playing, and of none at the end. */
  constructor(onRow: (row?: number) => void, fail: (error: unknown) => void) {
    this.#onRow = onRow;
    this.#video.onerror = async (): Promise<void> => {
      this.#video.hidden = true;
      const refusal = await request(
        "video",
        { recording: this.#plot?.recording ?? 0 },
        { headers: { range: "bytes=0-0" } },
      ).then(
        () => new Error("This browser cannot play the video. Convert it to MP4 with H.264, or to WebM."),
        (error) => error,
      );
      fail(refusal);
    };
  }

  get canPlay(): boolean {
    return this.#plot?.details.soundRate !== undefined || (this.#hasVideo && !this.#video.error);
  }

  get isPlaying(): boolean {
    return this.#playing !== undefined;
  }

  open(plot: Plot): void {
    this.stop();
    const isSame = plot.recording === this.#plot?.recording;
    this.#plot = plot;
    this.#video.hidden = !this.#hasVideo || (isSame && this.#video.hidden);
    this.#video.muted = plot.details.soundRate !== undefined;
    if (this.#hasVideo && !isSame) this.#video.src = `video?recording=${plot.recording}`;
  }

  /** Shows the video's frame at a row. */
  seek(row: number): void {
    if (this.#hasVideo) this.#video.currentTime = (this.#plot as Plot).clock.secondsAt(row);
  }

  async play({ start, end }: Span): Promise<void> {
    this.stop();
    if (!this.canPlay) return;
    const { clock, details } = this.#plot as Plot;
    const context = details.soundRate === undefined ? undefined : new AudioContext();
    let began: number | undefined;
    const playing = {
      stop: (): void => void context?.close(),
      seconds: (): number =>
        context
          ? clock.secondsAt(start) + Math.max(0, context.currentTime - (began ?? Infinity))
          : this.#video.currentTime,
    };
    this.#playing = playing;
    const follow = (): void => {
      if (this.#playing !== playing) return;
      const row = Math.floor(clock.rowAt(playing.seconds()));
      if (row >= end || (!context && this.#video.ended)) this.stop();
      else this.#onRow(row);
      requestAnimationFrame(follow);
    };
    this.seek(start);
    // Stopping before it has begun rejects this, and any other failure reaches the element's own handler.
    if (this.#hasVideo) this.#video.play().catch(() => {});
    follow();
    if (context) await this.#feed(context, { start, end }, (time) => (began = time));
  }

  stop(): void {
    if (!this.#playing) return;
    this.#playing.stop();
    this.#playing = undefined;
    this.#video.pause();
    this.#onRow();
  }

  /** A video is found by time, so a recording without times cannot follow one. */
  get #hasVideo(): boolean {
    return this.#plot?.details.hasVideo === true && this.#plot.clock.isKnown;
  }

  async #feed(context: AudioContext, { start, end }: Span, onStart: (time: number) => void): Promise<void> {
    const [{ recording, clock, details }, playing] = [this.#plot as Plot, this.#playing];
    const size = Math.ceil(clock.rowAt(PIECE_SECONDS));
    let due: number | undefined;
    for (let row = start; row < end && this.#playing === playing; row += size) {
      const response = await request("sound", { recording, start: row, end: Math.min(end, row + size) });
      const samples = new Float32Array(await response.arrayBuffer());
      if (this.#playing !== playing || samples.length === 0) return;
      const buffer = new AudioBuffer({ length: samples.length, sampleRate: details.soundRate as number });
      buffer.copyToChannel(samples, 0);
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      if (due === undefined) {
        due = context.currentTime + 0.05;
        onStart(due);
      }
      source.start(due);
      const wait = due - context.currentTime;
      due += buffer.duration;
      await new Promise((resolve) => setTimeout(resolve, 1000 * wait));
    }
  }
}
