import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Runner } from "./contestants.ts";

interface Trial {
  runner: Runner;
  formulation: string;
  agrees: boolean;
  seconds: number;
}

/** A formulation stays when it is within the first factor of its library's best, and that within the second of its team's. */
const NEAR = { formulation: 1.2, library: 2.5 };

/** PyTorch offers each formulation on several counts of threads, which all stay or go together. */
const withoutThreads = (formulation: string): string => formulation.split("/")[0];

/** The peers' formulations that could win each cell, kept in a file. Finding them takes most of a run's time. */
export class Shortlist {
  readonly #file: string;
  /** By cell and then by library. */
  readonly #cells: Record<string, Record<string, string[]>>;

  constructor(file: string) {
    this.#file = file;
    this.#cells = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  }

  /** Without a formulation, whether all of them are out. */
  excludes(cell: string, runner: Runner, formulation?: string): boolean {
    const kept = this.#cells[cell]?.[runner.library];
    return kept !== undefined && (formulation ? !kept.includes(withoutThreads(formulation)) : kept.length === 0);
  }

  /** Lists the libraries that had not been tried on this cell. */
  note(cell: string, trials: readonly Trial[]): void {
    const peers = trials.filter(({ runner }) => runner.team !== "ours");
    const usable = (some: Trial[]): Trial[] =>
      some.some(({ agrees }) => agrees) ? some.filter(({ agrees }) => agrees) : some;
    const least = (some: Trial[]): number => Math.min(...some.map(({ seconds }) => seconds));
    this.#cells[cell] ??= {};
    for (const { library, team } of peers.map(({ runner }) => runner)) {
      const own = usable(peers.filter(({ runner }) => runner.library === library));
      const isNear = least(own) <= NEAR.library * least(peers.filter(({ runner }) => runner.team === team));
      const kept = own.filter(({ seconds }) => isNear && seconds <= NEAR.formulation * least(own));
      this.#cells[cell][library] ??= [...new Set(kept.map(({ formulation }) => withoutThreads(formulation)))];
    }
    writeFileSync(this.#file, JSON.stringify(this.#cells, null, 2));
  }
}
