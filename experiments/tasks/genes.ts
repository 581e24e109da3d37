import { Random } from "../../src/random.ts";
import { type Frames, oneHot } from "../images.ts";
import { repeat, type Task } from "./task.ts";

const BASES = 4;
const MOTIFS = ["a", "b", "c"];
const MOTIF_LENGTH = 8;
const SEQUENCE_LENGTH = 100;
/** A position's frame is the bases from there on, and a motif holds there if the frame contains all of it. */
const FRAME_LENGTH = 12;
const TEST_SEQUENCES = 300;

/** Random DNA in which two of three random motifs are planted. A claim gives their order, and never their places. */
export function genes(sequences: number, seed: number): Task {
  const random = new Random(seed);
  const bases = (count: number): number[] => repeat(count, () => random.below(BASES));
  const motifs = MOTIFS.map(() => bases(MOTIF_LENGTH));

  function plant(): { windows: number[][]; labels: string[][]; satisfies: string } {
    const sequence = bases(SEQUENCE_LENGTH);
    const labels = repeat(SEQUENCE_LENGTH - FRAME_LENGTH + 1, () => ["none"]);
    const order = random.shuffle([...MOTIFS.keys()]);
    const slack = FRAME_LENGTH - MOTIF_LENGTH;
    const latest = SEQUENCE_LENGTH - FRAME_LENGTH;
    const first = random.between(slack, latest - MOTIF_LENGTH);
    for (const [i, start] of [first, random.between(first + MOTIF_LENGTH, latest)].entries()) {
      sequence.splice(start, MOTIF_LENGTH, ...motifs[order[i]]);
      labels.fill([MOTIFS[order[i]]], start - slack, start + 1);
    }
    const [earlier, later, absent] = order.map((motif) => MOTIFS[motif]);
    const windows = labels.map((_, t) => sequence.slice(t, t + FRAME_LENGTH));
    return { windows, labels, satisfies: `F(${earlier} & F ${later}) & G !${absent}` };
  }

  const examples = repeat(sequences, plant).map(({ windows, satisfies }) => ({ frames: encode(windows), satisfies }));
  const held = repeat(TEST_SEQUENCES, plant);
  return {
    vocabulary: { exclusive: [...MOTIFS, "none"] },
    examples,
    test: { frames: encode(held.flatMap(({ windows }) => windows)), labels: held.flatMap(({ labels }) => labels) },
  };
}

function encode(windows: readonly number[][]): Frames {
  return { data: oneHot(windows.flat(), BASES).data, shape: [windows.length, FRAME_LENGTH, BASES] };
}
