import { type Content, element, Markup } from "./markup.ts";
import { FAINT, INK } from "./svg.ts";

/** The page runs nothing and fetches nothing, whatever a name in it holds. */
const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: ${INK}; background: white; overflow-wrap: break-word }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid ${FAINT} }
h3 { margin-bottom: 0.3rem }
svg { display: block; max-width: 100%; height: auto }
table { border-collapse: collapse }
th, td { padding: 0.2rem 1rem 0.2rem 0; text-align: left; vertical-align: top; border-bottom: 1px solid ${FAINT} }
th, .number { white-space: nowrap }
.number { text-align: right; font-variant-numeric: tabular-nums }
.wide { overflow-x: auto; margin: 0.8rem 0 }
.frames { display: flex; flex-wrap: wrap; gap: 0.8rem }
figure { margin: 1rem 0 }
.frames figure { width: 112px; margin: 0; font-size: 11px; line-height: 1.3; color: #555 }
figure img { display: block; width: 96px; image-rendering: pixelated }
.frames img, .frames svg { border: 1px solid ${FAINT}; margin-bottom: 3px }
.finding { margin: 0.6rem 0; padding: 0.4rem 0.8rem; border-left: 4px solid #0072b2; background: #f5f7fa }
.sound { border-color: #009e73 }
.unchecked { border-color: #0072b2 }
.warning, .doubtful { border-color: #e69f00 }
.fatal, .undetermined, .misleading { border-color: #d55e00 }`;

export function section(title: string, ...content: Content[]): Markup {
  return element("section", {}, element("h2", {}, title), content);
}

export function paragraph(...content: Content[]): Markup {
  return element("p", {}, content);
}

/** Numbers are shown to four digits. */
export function table(header: readonly string[], rows: readonly (readonly Content[])[]): Markup {
  const classOf = (cell: Content): string | undefined => (typeof cell === "number" ? "number" : undefined);
  const head = header.map((title, i) => element("th", { class: classOf(rows[0]?.[i]) }, title));
  const body = rows.map((row) =>
    row.map((cell) => element("td", { class: classOf(cell) }, typeof cell === "number" ? +cell.toPrecision(4) : cell)),
  );
  const lines = [head, ...body].map((cells) => element("tr", {}, cells));
  return element("div", { class: "wide" }, element("table", {}, lines));
}

/** One self-contained HTML file. */
export function page(title: string, ...content: Content[]): string {
  const metas = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  const head = element(
    "head",
    {},
    new Markup(metas),
    element("title", {}, title),
    element("style", {}, new Markup(STYLE)),
  );
  const body = element("body", {}, element("h1", {}, title), content);
  return `<!doctype html>\n${element("html", { lang: "en" }, head, body)}\n`;
}
