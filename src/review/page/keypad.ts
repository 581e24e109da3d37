/** A button and a key for each class. */
import type { Outline } from "../protocol.ts";
import { swatchOf } from "./canvas.ts";
import { byId, create, setEnabled } from "./dom.ts";

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** A name that is itself a key, as syllables and digits often are, has that key. The others take the rest in order. */
function keysOf(names: readonly string[]): (string | undefined)[] {
  const free = KEYS.filter((key) => !names.includes(key));
  return names.map((name) => (KEYS.includes(name) ? name : free.shift()));
}

export class Keypad {
  readonly #names: readonly string[];
  readonly #keys: readonly (string | undefined)[];
  readonly #buttons: readonly HTMLButtonElement[];

  /** Where several names can hold together, their keys only mark them, and `chosen` gives them. */
  constructor({ names, isExclusive }: Outline, answer: (names: string[]) => void) {
    [this.#names, this.#keys] = [names, keysOf(names)];
    this.#buttons = names.map((name, index) => {
      const key = this.#keys[index];
      const button = create("button", ...(key ? [create("kbd", key)] : []), swatchOf(index), name);
      button.onclick = (): void => {
        if (isExclusive) answer([name]);
        else button.ariaPressed = `${button.ariaPressed !== "true"}`;
      };
      return button;
    });
    byId("classes").replaceChildren(...this.#buttons);
    byId("confirm").hidden = isExclusive;
    if (!isExclusive) this.clear();
  }

  get chosen(): string[] {
    return this.#names.filter((_, index) => this.#buttons[index].ariaPressed === "true");
  }

  buttonOf(key: string): HTMLButtonElement | undefined {
    return this.#buttons[this.#keys.indexOf(key)];
  }

  clear(): void {
    if (!byId("confirm").hidden) for (const button of this.#buttons) button.ariaPressed = "false";
  }

  setEnabled(isEnabled: boolean): void {
    for (const button of [...this.#buttons, byId("confirm"), byId("unsure")]) setEnabled(button, isEnabled);
  }
}
