/** Pairs annotations with the recordings that share their names. */
import { basename, dirname, join } from "node:path";
import { fold } from "../cells.ts";
import { extensionOf } from "../files.ts";
import { RECORDINGS_IN_FOLDERS, stemOf } from "../formats.ts";
import { listFolder } from "../images.ts";

/** What may follow a recording's name in that of its annotation, best first. */
const ENDINGS = [".textgrid", ".table.1.selections.txt", ".labels.txt", "_labels.txt", ".lab", ".txt", ".tsv", ".csv"];
/** What DeepLabCut adds to a video's name. */
const TRACKED = /(dlc|deepcut)_[^.]*\.csv$/;

interface Listing {
  /** The files by their names in lower case, and by each start of those that could be a recording's or a video's name. */
  readonly names: Map<string, string>;
  readonly starts: Map<string, string[]>;
}

/** "a.b.c" gives itself, "a.b" and "a". A number after a dot is part of the name, as in "take.2". */
function stemsOf(stem: string): string[] {
  const parts = stem.split(/\.(?=\p{L})/u);
  return parts.map((_, i) => parts.slice(0, parts.length - i).join("."));
}

export class Neighbours {
  readonly #folders = new Map<string, Listing>();

  /** The annotation of a recording: a.TextGrid, a.txt or a.wav.txt for a.wav, or else the only one such as a.audacity.txt. */
  annotationOf(recording: string): string | undefined {
    const [folder, stem] = [dirname(recording), basename(stemOf(recording))];
    const plain = [stem, basename(recording)].map((name) => this.#find(folder, name, ENDINGS, recording)).find(Boolean);
    if (plain) return plain;
    const isOwn = (path: string): boolean =>
      /^\.(txt|textgrid|lab)$/.test(extensionOf(path)) && this.recordingOf(path) === join(recording);
    const [only, rival] = this.#starting(folder, stem).filter(isOwn);
    return rival ? undefined : only;
  }

  /** The recording that an annotation is named after, as a.Table.1.selections.txt is after a.wav. */
  recordingOf(annotation: string): string | undefined {
    const stem = basename(stemOf(annotation)).replace(/_labels$/i, "");
    const extensions = RECORDINGS_IN_FOLDERS.slice(0, 2).flat();
    return stemsOf(stem)
      .map((name) => this.#find(dirname(annotation), name, extensions, annotation))
      .find(Boolean);
  }

  /** The recording beside a manifest that has this name but for its extension, or DeepLabCut's only table for such a video. */
  named(manifest: string, name: string): string | undefined {
    const [folder, stem] = [dirname(manifest), basename(name.replaceAll("\\", "/"))];
    const tracked = this.#starting(folder, stem).filter((path) => TRACKED.test(fold(path)));
    return this.#find(folder, stem, RECORDINGS_IN_FOLDERS.flat(), manifest) ?? (tracked[1] ? undefined : tracked[0]);
  }

  #starting(folder: string, stem: string): string[] {
    return (this.#list(folder).starts.get(fold(stem)) ?? []).map((name) => join(folder, name));
  }

  #find(folder: string, stem: string, endings: readonly string[], except: string): string | undefined {
    const { names } = this.#list(folder);
    const found = endings.flatMap((ending) => ["", ".gz"].flatMap((gz) => names.get(fold(stem + ending + gz)) ?? []));
    return found.filter((name) => name !== basename(except)).map((name) => join(folder, name))[0];
  }

  #list(folder: string): Listing {
    const known = this.#folders.get(folder);
    if (known) return known;
    const listing: Listing = { names: new Map(), starts: new Map() };
    for (const name of listFolder(folder)) {
      const key = fold(name);
      listing.names.set(key, name);
      for (const start of TRACKED.test(key) ? [key.replace(TRACKED, "")] : stemsOf(stemOf(key))) {
        if (!listing.starts.get(start)?.push(name)) listing.starts.set(start, [name]);
      }
    }
    this.#folders.set(folder, listing);
    return listing;
  }
}
