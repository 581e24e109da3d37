import { Random } from "../../src/random.ts";
import { type Frames, oneHot } from "../images.ts";
import { repeat, type Task } from "./task.ts";

const BASES = 4;
const MOTIFS = ["a", "b", "c"];
const MOTIF_LENGTH = 10;
/** The chance that a base of a planted motif is drawn again. */
const MUTATION = 0.05;
/**
 * A sequence is read as positions of 20 bases each, and a motif lies anywhere within one. Order cannot place it to the
 * base, since the motif shifted by one meets the same claims.
 */
const POSITION_LENGTH = 20;
const POSITIONS = 12;
const TEST_SEQUENCES = 1000;

/** Random DNA in which two of three random motifs are planted. A claim gives their order, and never their places. */
export function genes(sequences: number, seed: number): Task {
  const random = new Random(seed);
  const bases = (count: number): number[] => repeat(count, () => random.below(BASES));
  const motifs = MOTIFS.map(() => bases(MOTIF_LENGTH));

  function plant(): { positions: number[][]; labels: string[][]; satisfies: string } {
    const positions = repeat(POSITIONS, () => bases(POSITION_LENGTH));
    const labels = positions.map(() => ["none"]);
    const [first, second] = random.shuffle([...MOTIFS.keys()]);
    const places = random.shuffle([...positions.keys()]).slice(0, 2);
    for (const [motif, place] of [
      [first, Math.min(...places)],
      [second, Math.max(...places)],
    ]) {
      const copy = motifs[motif].map((base) => (random.uniform() < MUTATION ? random.below(BASES) : base));
      positions[place].splice(random.between(0, POSITION_LENGTH - MOTIF_LENGTH), MOTIF_LENGTH, ...copy);
      labels[place] = [MOTIFS[motif]];
    }
    return { positions, labels, satisfies: `F(${MOTIFS[first]} & F ${MOTIFS[second]})` };
  }

  const examples = repeat(sequences, plant).map(({ positions, satisfies }) => ({
    frames: encode(positions),
    satisfies,
  }));
  const held = repeat(TEST_SEQUENCES, plant);
  return {
    vocabulary: { exclusive: [...MOTIFS, "none"] },
    examples,
    test: { frames: encode(held.flatMap(({ positions }) => positions)), labels: held.flatMap(({ labels }) => labels) },
  };
}

function encode(positions: readonly number[][]): Frames {
  return { data: oneHot(positions.flat(), BASES).data, shape: [positions.length, POSITION_LENGTH, BASES] };
}
