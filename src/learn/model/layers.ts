import { type Floats, showShape, sizeOf } from "../../arrays.ts";
import type { Sweep } from "../../kernels/backend.ts";
import type { TrainedLayer } from "../../kernels/wasm/forward.ts";
import type { Architecture } from "./architecture.ts";

export function denseLayer({ weights, bias }: { weights: Floats; bias: Floats }, relu: boolean): TrainedLayer {
  return { kind: "dense", weights: weights.data, bias: bias.data, outputs: bias.data.length, relu };
}

function sweepOf(input: number, window: number, stride: number): Sweep {
  return { input, output: Math.floor((input - window) / stride) + 1, window, stride, padding: 0 };
}

/** A built-in network with its weights, as it runs once trained. It throws if they do not lead from a frame to `width` logits. */
export function trainedLayers(
  architecture: Architecture,
  tensors: Record<string, Floats>,
  frameShape: readonly number[],
  width: number,
): TrainedLayer[] {
  const layers: TrainedLayer[] = [];
  let shape = frameShape;
  for (const [i, [kind, ...rest]] of architecture.entries()) {
    const numbers = rest as number[];
    const [spatial, channels] = [shape.slice(0, -1), shape.at(-1) ?? 1];
    const need = (isMet: boolean): void => {
      if (!isMet) throw new Error(`Layer ${i} does not fit its tensors, or inputs of shape ${showShape(shape)}.`);
    };
    const weighted = (window: readonly number[]) => {
      const [weights, bias, [outputs]] = [tensors[`${i}.weights`], tensors[`${i}.bias`], numbers];
      need(`${weights?.shape}` === `${[...window, channels, outputs]}` && bias?.data.length === outputs);
      return { weights: weights.data, bias: bias.data, outputs, relu: kind !== "output" };
    };
    const slide = (size: number, stride: number) => {
      const sweeps = spatial.map((input) => sweepOf(input, size, stride));
      need([1, 2].includes(sweeps.length) && Number.isInteger(size) && size > 0 && spatial.every((n) => n >= size));
      const [rows, columns] = [sweepOf(1, 1, 1), ...sweeps].slice(-2);
      return { windows: { rows, columns, channels }, positions: sweeps.map(({ output }) => output) };
    };
    if (kind === "reshape" || kind === "flatten") {
      need(kind === "flatten" || sizeOf(numbers) === sizeOf(shape));
      shape = kind === "flatten" ? [sizeOf(shape)] : numbers;
    } else if (kind === "dense" || kind === "output") {
      layers.push({ kind: "dense", ...weighted([]) });
      shape = [...spatial, numbers[0]];
    } else if (kind === "conv1d" || kind === "conv2d") {
      const { windows, positions } = slide(numbers[1], 1);
      layers.push({ kind: "convolution", windows, ...weighted(spatial.map(() => numbers[1])) });
      shape = [...positions, numbers[0]];
    } else if (kind === "pool") {
      const { windows, positions } = slide(numbers[0], numbers[0]);
      layers.push({ kind: "maxPool", windows });
      shape = [...positions, channels];
    } else need(kind === "dropout");
  }
  if (`${shape}` !== `${width}`) throw new Error(`Its network gives ${showShape(shape)}, and not ${width} logits.`);
  return layers;
}
