// Learns the rooms from claims alone, tests the model, and opens it again from its bytes.
import { learn, loadModel } from "tempograd";
import { labelled, vocabulary, walks } from "./rooms.js";

const model = await learn(walks, { vocabulary });
const { labels } = await model.evaluate([labelled(300)]);
console.log(`Accuracy: ${labels.accuracy.toFixed(3)}`);

const opened = loadModel(model.save());
console.log("A bright, noisy, warm place is the", ...opened.classify([[580, 57, 23]])[0]);
