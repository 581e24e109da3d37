import { printable } from "../text.ts";

/** SVG or HTML that is safe to write out. Plain strings only ever become text, so users' names stay text. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }

  toString(): string {
    return this.source;
  }
}

export type Content = Markup | string | number | undefined | false | readonly Content[];
export type Attributes = Record<string, string | number | undefined>;

/** Characters that XML cannot hold even as references. */
const NOT_XML = /[\ufffe\uffff\p{Cs}]/gu;

function escaped(text: string): string {
  return printable(text)
    .replace(NOT_XML, "\ufffd")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function render(content: Content): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Markup) return content.source;
  return typeof content === "object" ? content.map(render).join("") : escaped(String(content));
}

/** Numbers are coordinates, for which two decimals are plenty. */
export function element(tag: string, attributes: Attributes, ...children: Content[]): Markup {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ` ${name}="${typeof value === "number" ? +value.toFixed(2) : render(value)}"`);
  return new Markup(`<${tag}${written.join("")}>${render(children)}</${tag}>`);
}
