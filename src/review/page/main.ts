/** Starts the page, and joins its buttons and keys to their actions. */
import { get } from "./api.ts";
import { byId, setText } from "./dom.ts";
import { Review } from "./review.ts";

const POLL_MS = 400;
const [ZOOM, PAN] = [1.6, 0.4];

const outline = await get("outline");
const review = new Review(outline);
document.title = `${outline.title} · tempograd review`;
setText("title", outline.title);

const BUTTONS: Record<string, () => void> = {
  train: () => review.command("train"),
  stop: () => review.command("stop"),
  "save-model": () => review.save("model"),
  "save-intervals": () => review.save("intervals"),
  mode: () => review.toggleAsking(),
  play: () => review.togglePlaying(),
  confirm: () => review.label(review.keypad.chosen),
  unsure: () => review.label(null),
  erase: () => review.label(),
  undo: () => review.undo(),
};

/** Letters and digits are left for the classes. These keys press a button, once however long they are held. */
const SHORTCUTS: Record<string, string> = {
  "/": "mode",
  " ": "play",
  Enter: "confirm",
  "?": "unsure",
  Delete: "erase",
  Backspace: "undo",
};

const MOVES: Record<string, (isShifted: boolean) => void> = {
  ArrowLeft: (isShifted) => review.move(-1, isShifted),
  ArrowRight: (isShifted) => review.move(1, isShifted),
  ",": () => review.move(-1, false, true),
  ".": () => review.move(1, false, true),
  "<": () => review.move(-1, true, true),
  ">": () => review.move(1, true, true),
  ArrowUp: () => review.step(-1),
  ArrowDown: () => review.step(1),
  "[": () => review.plot?.pan(-PAN),
  "]": () => review.plot?.pan(PAN),
  "+": () => review.zoom(1 / ZOOM),
  "=": () => review.zoom(1 / ZOOM),
  "-": () => review.zoom(ZOOM),
  Home: () => review.plot?.show({ start: 0, end: review.plot.details.rows }),
  Escape: () => review.escape(),
};

function onKey(event: KeyboardEvent): void {
  const { key, target } = event;
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const isControls = (target as Element).matches(key === " " || key === "Enter" ? "button, summary" : "input");
  if (isChord || !review.plot || (isControls && /^( |Enter|Arrow.*|Home)$/.test(key))) return;
  const button = key in SHORTCUTS ? byId(SHORTCUTS[key]) : review.keypad.buttonOf(key);
  if (button ? button.hidden : !(key in MOVES)) return;
  event.preventDefault();
  if (!button) MOVES[key](event.shiftKey);
  else if (!event.repeat) button.click();
  // Space and Enter must next mean "play" and "these hold", and not press the button that the focus was left on.
  if (target instanceof HTMLButtonElement) byId("timeline").focus({ preventScroll: true });
}

for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
addEventListener("keydown", onKey);
addEventListener("click", ({ target, detail }) => {
  if (detail > 0 && (target as Element).closest("button")) byId("timeline").focus({ preventScroll: true });
});
byId("recordings").onclick = ({ target }): void => {
  const recording = (target as Element).closest<HTMLElement>("[data-recording]")?.dataset.recording;
  if (recording) review.browse(Number(recording));
};
byId("pan").oninput = (): void => {
  if (!review.plot) return;
  const { view, details } = review.plot;
  const start = byId<HTMLInputElement>("pan").valueAsNumber * (details.rows - (view.end - view.start));
  review.plot.show({ start, end: start + view.end - view.start });
};
const rebuild = (): void => review.plot?.rebuild();
new ResizeObserver(rebuild).observe(byId("pan"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", rebuild);

const poll = (): Promise<unknown> => review.poll().then(() => setTimeout(poll, POLL_MS));
poll();
