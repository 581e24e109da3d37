export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Strings only ever become text. */
export function create<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** Leaves equal text alone, so that a screen reader does not say it again and a selection in it lasts. */
export function setText(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** A disabled button would drop the keyboard's focus. */
export function setEnabled(button: HTMLElement, isEnabled: boolean): void {
  button.ariaDisabled = `${!isEnabled}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}
