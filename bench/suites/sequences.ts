/** Two jobs for which PyTorch has kernels of its own. */
import { sizeOf } from "../../src/arrays.ts";
import { Random } from "../../src/random.ts";
import type { CtcJob, GruJob } from "../harness/jobs.ts";
import type { Shaped } from "../harness/protocol.ts";
import type { Suite } from "../harness/race.ts";

const random = new Random(1);
const normal = (deviation: number, ...shape: number[]): Shaped => ({
  data: new Float32Array(sizeOf(shape)).map(() => deviation * random.normal()),
  shape,
});

export const sequences: Suite = {
  title: "Sequences, forward and backward",
  *groups(quick) {
    if (quick) return;
    const ctc: CtcJob = {
      kind: "ctc",
      logits: normal(1, 32, 150, 28),
      transcripts: { data: new Int32Array(32 * 30).map(() => random.between(1, 27)), shape: [32, 30] },
    };
    const gru: GruJob = {
      kind: "gru",
      x: normal(1, 16, 400, 50),
      weights: [normal(0.1, 50, 192), normal(0.1, 192), normal(0.1, 64, 192), normal(0.1, 192)],
    };
    yield [
      { name: "CTC, 32×150×28, new transcripts of 30", job: ctc, tolerance: 2e-3, warmUpSeconds: 1 },
      { name: "GRU of 64 units, 16×400×50", job: gru, tolerance: 2e-3, warmUpSeconds: 0.5 },
    ];
  },
};
