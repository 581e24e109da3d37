// What a long job needs: frames loaded on demand, validation, progress, and a stop that loses nothing.
import { learn } from "tempograd";
import { labelled, vocabulary, walk, walks } from "./rooms.js";

// In real use each function would read a file.
const examples = walks.map(({ completes }, index) => ({ frames: async () => walk(index).frames, completes }));
const options = { vocabulary, validation: Array.from({ length: 24 }, (_, index) => walk(1000 + index)) };

const stop = new AbortController();
const saved = {};
await learn(examples, {
  ...options,
  signal: stop.signal,
  onProgress: ({ epoch }) => epoch === 3 && stop.abort(),
  onCheckpoint: (checkpoint) => Object.assign(saved, { checkpoint }),
}).catch((error) => {
  if (error !== stop.signal.reason) throw error;
  console.log("Stopped after epoch 3.");
});

const model = await learn(examples, {
  ...options,
  resume: saved.checkpoint,
  onProgress: ({ epoch, validationLoss }) => console.log(`epoch ${epoch}: ${validationLoss.toFixed(3)}`),
});
const { labels } = await model.evaluate([labelled(300)]);
console.log(`Accuracy: ${labels.accuracy.toFixed(3)}`);
