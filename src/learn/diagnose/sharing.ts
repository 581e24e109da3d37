/** A symmetry of the claims is no symmetry of the model if the network ties those names' weights to other names'. */
import { flattenTree, grad, randomNormal, slice, sum } from "../../autodiff/index.ts";
import { Random } from "../../random.ts";
import { range } from "../../statistics.ts";
import { type Design, logitsOf } from "../model/design.ts";
import type { Finding } from "../report.ts";

const PROBED_FRAMES = 8;
const MOST_COLUMNS = 256;

/** For each of the network's columns, whether some weight moves it and no other. */
function freeColumns(design: Design): boolean[] {
  const { network, preprocessor, vocabulary } = design;
  const random = new Random(0);
  const weights = network.init(preprocessor.frameShape, random) as object;
  const input = { frames: randomNormal([PROBED_FRAMES, ...preprocessor.frameShape], random), lengths: [PROBED_FRAMES] };
  const moved = range(vocabulary.layout.width).map((column) => {
    const gradient = grad((own: object) => sum(slice(logitsOf(design, own, input), column, column + 1, 1)))(weights);
    return Object.values(flattenTree(gradient)).map(({ data }) =>
      Uint8Array.from(data, (slope) => Number(slope !== 0)),
    );
  });
  const users = moved[0].map((leaf) => new Uint16Array(leaf.length));
  for (const leaves of moved)
    for (const [i, leaf] of leaves.entries()) for (let j = 0; j < leaf.length; j++) users[i][j] += leaf[j];
  return moved.map((leaves) => leaves.some((leaf, i) => leaf.some((isMoved, j) => isMoved && users[i][j] === 1)));
}

/** Under a user's network, a symmetry of names that have no weights of their own becomes a note. */
export function allowForSharing(findings: readonly Finding[], design: Design): readonly Finding[] {
  const { architecture, vocabulary } = design;
  if (architecture || findings.length === 0 || vocabulary.layout.width > MOST_COLUMNS) return findings;
  const free = freeColumns(design);
  const isFree = (name: string): boolean => {
    const { kind, variable, value } = vocabulary.get(name);
    const { column, size } = vocabulary.layout.variables[variable];
    if (kind === "joint") return free.slice(column, column + size).every(Boolean);
    return free[kind === "exclusive" ? column + value : column];
  };
  const tied = "The network shares their weights with other names, which may decide it.";
  return findings.map((one) =>
    one.names.some(isFree) ? one : { ...one, severity: "note", message: `${one.message} ${tied}` },
  );
}
