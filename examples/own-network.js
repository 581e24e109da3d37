// A network is two functions: one makes its parameters, and one maps a batch of frames to logits.
import { learn } from "tempograd";
import { add, matmul, randomUniform, tanh, zeros } from "tempograd/autodiff";
import { labelled, vocabulary, walks } from "./rooms.js";

const HIDDEN = 16;
const network = {
  init: ([features], random) => ({
    hidden: randomUniform([features, HIDDEN], random, 1),
    bias: zeros([HIDDEN]),
    output: zeros([HIDDEN, vocabulary.exclusive.length]),
  }),
  apply: ({ hidden, bias, output }, frames) => matmul(tanh(add(matmul(frames, hidden), bias)), output),
};

const model = await learn(walks, { vocabulary, network });
const { labels } = await model.evaluate([labelled(300)]);
console.log(`Accuracy: ${labels.accuracy.toFixed(3)}`);
