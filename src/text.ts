/** Control, bidirectional and line-separator characters, which could drive or garble a terminal. */
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069\u2028\u2029]/gu;
const LONGEST_SHOWN = 80;

/** A user's text with its unprintable characters written as escapes. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Any value, short and safe enough for an error message. */
export function show(value: unknown): string {
  if (typeof value === "string") {
    return printable(JSON.stringify(value.length > LONGEST_SHOWN ? `${value.slice(0, LONGEST_SHOWN)}…` : value));
  }
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return "an array";
  return `{ ${printable(Object.keys(value).slice(0, 6).join(", ").slice(0, LONGEST_SHOWN))} }`;
}

/** Edits between two strings, where swapping neighbours is one edit. */
function editDistance(a: string, b: string): number {
  let before: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      if (i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) row[j] = Math.min(row[j], before[j - 2] + 1);
    }
    [before, above] = [above, row];
  }
  return above[b.length];
}

/** A sentence that offers the known name nearest to `name` or, when none is near, lists the first few. */
export function suggest(name: string, known: readonly string[]): string {
  const fold = (text: string): string => text.slice(0, LONGEST_SHOWN).toLowerCase();
  let nearest: string | undefined;
  let least = Math.min(name.length, Math.max(2, name.length / 2));
  for (const candidate of known) {
    const distance = editDistance(fold(name), fold(candidate));
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  if (nearest !== undefined) return `Did you mean ${show(nearest)}?`;
  return `Use one of ${known.slice(0, 12).map(show).join(", ")}${known.length > 12 ? ", …" : "."}`;
}
