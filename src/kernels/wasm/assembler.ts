/** Writes WebAssembly modules from expression trees: the binary format, functions, locals and structured control. */

/** Bytes in any nesting. A function in it stands for that function's index. */
export type Code = number | WasmFunction | VectorConstant | readonly Code[];

/**
 * Reads a local that the function sets as it begins. Given a constant in place, recent V8 builds it again from three
 * instructions at every use, in the innermost loop too.
 */
export interface VectorConstant {
  /** Equal for equal bytes. */
  readonly key: string;
  readonly bytes: () => Code;
}

const VALUE_TYPES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
export type ValueType = keyof typeof VALUE_TYPES;

/** A local variable. As code, it reads its value. */
export type Local = readonly Code[] & { set(value: Code): Code; tee(value: Code): Code };
export type NewLocal = (type: ValueType) => Local;

export interface WasmFunction {
  readonly signature: Code;
  readonly parameterCount: number;
  /** The types of the locals that follow the parameters. */
  readonly locals: readonly number[];
  readonly code: Code;
}

/** Half the 32-bit address space, so that every address is also a non-negative JavaScript int32. */
export const MOST_PAGES = 32768;

export function unsigned(value: number): Code {
  return value < 0x80 ? value : [(value & 0x7f) | 0x80, unsigned(value >>> 7)];
}

export function signed(value: number): Code {
  return value >= -0x40 && value < 0x40 ? value & 0x7f : [(value & 0x7f) | 0x80, signed(value >> 7)];
}

const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const text = (name: string): Code => list([...new TextEncoder().encode(name)]);

/** Defines a function. JavaScript passes its arguments in the order of the keys of `parameters`. */
export function func<Name extends string>(
  parameters: Record<Name, ValueType>,
  write: (parameters: Record<Name, Local>, local: NewLocal) => Code,
  result?: ValueType,
): WasmFunction {
  const types: number[] = [];
  const local: NewLocal = (type) => {
    const index = unsigned(types.push(VALUE_TYPES[type]) - 1);
    return Object.assign([0x20, index], {
      set: (value: Code): Code => [value, 0x21, index],
      tee: (value: Code): Code => [value, 0x22, index],
    });
  };
  const named = Object.entries<ValueType>(parameters).map(([name, type]) => [name, local(type)]);
  const code = write(Object.fromEntries(named), local);
  return {
    signature: [0x60, list(types.slice(0, named.length)), list(result ? [VALUE_TYPES[result]] : [])],
    parameterCount: named.length,
    locals: types.slice(named.length),
    code,
  };
}

export function call(callee: WasmFunction, ...args: Code[]): Code {
  return [args, 0x10, callee];
}

export function when(condition: Code, then: Code, otherwise?: Code): Code {
  return [condition, 0x04, 0x40, then, otherwise === undefined ? [] : [0x05, otherwise], 0x0b];
}

/** Runs `body` at least once. */
export function doWhile(body: Code, condition: Code): Code {
  return [0x03, 0x40, body, condition, 0x0d, 0, 0x0b];
}

export function whileLoop(condition: Code, body: Code): Code {
  return when(condition, doWhile(body, condition));
}

/** Evaluates both values. */
export function select(condition: Code, then: Code, otherwise: Code): Code {
  return [then, otherwise, condition, 0x1b];
}

type Reference = WasmFunction | VectorConstant;

/** The bytes of `code`. It keeps its own stack, since a long sum nests as deep as it is long. */
function flatten(code: Code, resolve: (reference: Reference) => Code = () => []): number[] {
  const bytes: number[] = [];
  const pending: Code[] = [code];
  for (let item = pending.pop(); item !== undefined; item = pending.pop()) {
    if (typeof item === "number") bytes.push(item);
    else if (Array.isArray(item)) for (let i = item.length - 1; i >= 0; i--) pending.push(item[i]);
    else pending.push(resolve(item as Reference));
  }
  return bytes;
}

/** Whether the memory is empty, in every lane: zeros, though the compiler cannot know it. */
const OPAQUE_ZEROS: Code = [0x3f, 0, 0x45, 0xfd, 17];

function bodyOf({ parameterCount, locals, code }: WasmFunction, indexOf: (callee: WasmFunction) => number): Code {
  const constants = new Map<string, Code>();
  const setConstants: Code[] = [];
  const bytes = flatten(code, (reference) => {
    if ("code" in reference) return unsigned(indexOf(reference));
    if (!constants.has(reference.key)) {
      const index = unsigned(parameterCount + locals.length + constants.size);
      constants.set(reference.key, [0x20, index]);
      setConstants.push([0xfd, 12, reference.bytes(), OPAQUE_ZEROS, 0xfd, 80, 0x21, index]);
    }
    return constants.get(reference.key) as Code;
  });
  const declared = [...locals.map((type) => [1, type]), [unsigned(constants.size), VALUE_TYPES.v128]];
  const head = flatten([list(declared), setConstants]);
  return [unsigned(head.length + bytes.length + 1), head, bytes, 0x0b];
}

/** A module that exports `exported`, holds every function that they call, and imports its memory as `env.memory`. */
export function assemble(exported: Record<string, WasmFunction>, sharedMemory: boolean): Uint8Array<ArrayBuffer> {
  const functions: WasmFunction[] = [];
  const indexOf = (f: WasmFunction): number => (functions.includes(f) ? functions.indexOf(f) : functions.push(f) - 1);
  const section = (id: number, entries: Code[]): Code => [id, list(flatten(list(entries)))];

  const exports = Object.entries(exported).map(([name, f]) => [text(name), 0x00, unsigned(indexOf(f))]);
  const bodies: Code[] = [];
  // Writing a body appends the functions that it calls.
  for (const f of functions) bodies.push(bodyOf(f, indexOf));
  const signatures = functions.map((f) => f.signature);
  const signatureIndices = functions.map((_, index) => unsigned(index));
  const memory = [text("env"), text("memory"), 0x02, sharedMemory ? 0x03 : 0x01, 0, unsigned(MOST_PAGES)];
  const module = [
    [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    section(1, signatures),
    section(2, [memory]),
    section(3, signatureIndices),
    section(7, exports),
    section(10, bodies),
  ];
  return new Uint8Array(flatten(module));
}
