import { type Attributes, type Content, element, type Markup } from "./markup.ts";

export const FONT_SIZE = 12;
export const INK = "#1f2430";
export const FAINT = "#d9dde3";
/** Okabe and Ito's colours, which stay apart under colour blindness, and three more. */
const PALETTE = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#555555",
  "#7b3294",
  "#8c6d31",
  "#a6b800",
];

export function colour(index: number): string {
  return PALETTE[index % PALETTE.length];
}

/** An estimate in pixels, since no font is at hand. */
export function textWidth(text: string): number {
  return [...text].reduce((width, character) => width + (character < "\u2e80" ? 0.6 : 1), 0) * FONT_SIZE;
}

export function shorten(text: string, most: number): string {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

/** Text whose middle is at height `y`. */
export function label(x: number, y: number, text: string, attributes: Attributes = {}): Markup {
  return element("text", { x, y: y + 0.35 * FONT_SIZE, "text-anchor": "middle", ...attributes }, text);
}

/** A picture that stands alone as a file, or inside a page. */
export function picture(width: number, height: number, ...children: Content[]): Markup {
  const [w, h] = [Math.ceil(width), Math.ceil(height)];
  const font = { "font-family": "system-ui, sans-serif", "font-size": FONT_SIZE, fill: INK };
  const root = { xmlns: "http://www.w3.org/2000/svg", width: w, height: h, viewBox: `0 0 ${w} ${h}`, ...font };
  return element("svg", root, element("rect", { width: w, height: h, fill: "white" }), children);
}
