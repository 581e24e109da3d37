/** An ONNX graph under construction, and its bytes. The field numbers are those of the format's `onnx.proto`. */
import { PbfWriter } from "pbf";

/** The name of a tensor in the graph. A number beside one in an arithmetic op becomes a double. */
export type Value = string;
type Attributes = Record<string, number | readonly number[]>;
type Data = Float32Array | Float64Array | BigInt64Array;
/** An extent is a number, or a name if it depends on the input. */
export type Signature = Record<string, readonly (number | string)[]>;

export const TYPES = { float: 1, int64: 7, double: 11 } as const;
const ATTRIBUTE_TYPES = { int: 2, ints: 7 };
/** ONNX 1.12, the first with a Fourier transform. */
const [IR_VERSION, OPSET] = [8, 17];

interface Node {
  readonly op: string;
  readonly inputs: readonly Value[];
  readonly output: Value;
  readonly attributes: Attributes;
}

export class Graph {
  readonly #nodes: Node[] = [];
  readonly #constants: { name: Value; data: Data; shape: readonly number[] }[] = [];

  op(op: string, inputs: readonly (Value | number)[], attributes: Attributes = {}, name?: string): Value {
    const output = name ?? `${op}_${this.#nodes.length}`;
    const named = inputs.map((x) => (typeof x === "number" ? this.doubles([x], []) : x));
    this.#nodes.push({ op, inputs: named, output, attributes });
    return output;
  }

  floats(data: ArrayLike<number>, shape: readonly number[] = [data.length]): Value {
    return this.#constant(Float32Array.from(data), shape);
  }

  doubles(data: ArrayLike<number>, shape: readonly number[] = [data.length]): Value {
    return this.#constant(Float64Array.from(data), shape);
  }

  ints(data: ArrayLike<number>, shape: readonly number[] = [data.length]): Value {
    return this.#constant(BigInt64Array.from(Array.from(data, BigInt)), shape);
  }

  int(value: number): Value {
    return this.ints([value], []);
  }

  cast(x: Value, type: keyof typeof TYPES): Value {
    return this.op("Cast", [x], { to: TYPES[type] });
  }

  /** An extent of 0 keeps that of `x`, and −1 takes the rest. */
  reshape(x: Value, shape: readonly number[]): Value {
    return this.op("Reshape", [x, this.ints(shape)]);
  }

  transpose(x: Value, perm: readonly number[]): Value {
    return this.op("Transpose", [x], { perm });
  }

  /** A negative `end` counts from the axis's end. */
  slice(x: Value, axis: number, start: number, end: number): Value {
    return this.op("Slice", [x, this.ints([start]), this.ints([end]), this.ints([axis])]);
  }

  gather(x: Value, indices: Value, axis = 0): Value {
    return this.op("Gather", [x, indices], { axis });
  }

  concat(parts: readonly Value[], axis: number): Value {
    return this.op("Concat", parts, { axis });
  }

  sum(x: Value, axis: number, keepdims = 1): Value {
    return this.op("ReduceSum", [x, this.ints([axis])], { keepdims });
  }

  /** The extent of the first axis. */
  length(x: Value): Value {
    return this.gather(this.op("Shape", [x]), this.int(0));
  }

  /** The integers 0, step, 2 × step and so on below `end`. */
  range(end: Value, step = 1): Value {
    return this.op("Range", [this.int(0), end, this.int(step)]);
  }

  /** Every input and output is in f32. */
  encode(inputs: Signature, outputs: Signature, metadata: Record<string, string>): Uint8Array {
    const pbf = new PbfWriter();
    const message = (field: number, write: () => void): void => pbf.writeMessage(field, write, undefined);
    const writeSignature = (field: number, signature: Signature): void => {
      for (const [name, shape] of Object.entries(signature)) {
        const writeTensorType = (): void => {
          pbf.writeVarintField(1, TYPES.float);
          message(2, () => {
            for (const extent of shape) {
              message(1, () =>
                typeof extent === "number" ? pbf.writeVarintField(1, extent) : pbf.writeStringField(2, extent),
              );
            }
          });
        };
        message(field, () => {
          pbf.writeStringField(1, name);
          message(2, () => message(1, writeTensorType));
        });
      }
    };
    pbf.writeVarintField(1, IR_VERSION);
    pbf.writeStringField(2, "tempograd");
    message(7, () => {
      for (const node of this.#nodes) pbf.writeMessage(1, writeNode, node);
      pbf.writeStringField(2, "tempograd");
      for (const constant of this.#constants) pbf.writeMessage(5, writeTensor, constant);
      writeSignature(11, inputs);
      writeSignature(12, outputs);
    });
    message(8, () => pbf.writeVarintField(2, OPSET));
    for (const [key, value] of Object.entries(metadata)) {
      message(14, () => {
        pbf.writeStringField(1, key);
        pbf.writeStringField(2, value);
      });
    }
    return pbf.finish().slice();
  }

  #constant(data: Data, shape: readonly number[]): Value {
    const name = `constant_${this.#constants.length}`;
    this.#constants.push({ name, data, shape });
    return name;
  }
}

function writeNode({ op, inputs, output, attributes }: Node, pbf: PbfWriter): void {
  for (const input of inputs) pbf.writeStringField(1, input);
  pbf.writeStringField(2, output);
  pbf.writeStringField(4, op);
  for (const attribute of Object.entries(attributes)) pbf.writeMessage(5, writeAttribute, attribute);
}

function writeAttribute([name, value]: [string, Attributes[string]], pbf: PbfWriter): void {
  pbf.writeStringField(1, name);
  if (typeof value === "number") pbf.writeVarintField(3, value);
  else for (const one of value) pbf.writeVarintField(8, one);
  pbf.writeVarintField(20, ATTRIBUTE_TYPES[typeof value === "number" ? "int" : "ints"]);
}

function writeTensor(
  { name, data, shape }: { name: Value; data: Data; shape: readonly number[] },
  pbf: PbfWriter,
): void {
  for (const extent of shape) pbf.writeVarintField(1, extent);
  pbf.writeVarintField(
    2,
    TYPES[data instanceof Float32Array ? "float" : data instanceof Float64Array ? "double" : "int64"],
  );
  pbf.writeStringField(8, name);
  pbf.writeBytesField(9, new Uint8Array(data.buffer));
}
