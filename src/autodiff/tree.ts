/** Parameters are trees: objects and arrays, in any nesting, with tensors or plain arrays at the leaves. */
import { showShape } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { sameShape } from "./shapes.ts";
import { numbersOf, type Operand, Tensor, tensor } from "./tensor.ts";

/** The tree `T` with a tensor at each leaf. */
export type Tensors<T> = T extends Operand ? Tensor : { [Key in keyof T]: Tensors<T[Key]> };
/** The tree `T` with any operand in place of each tensor. */
export type Operands<T> = T extends Operand ? Operand : { readonly [Key in keyof T]: Operands<T[Key]> };

const DEEPEST = 64;

/** Nested arrays of plain numbers are one leaf, but an array of typed arrays is a list of leaves. */
function isLeaf(tree: unknown): tree is Operand {
  if (tree instanceof Tensor || ArrayBuffer.isView(tree)) return true;
  let first = tree;
  for (let depth = 0; Array.isArray(first) && depth < DEEPEST; depth++) first = first[0];
  const { data, shape } = Object(tree);
  return typeof first === "number" || (Array.isArray(shape) && data?.length !== undefined);
}

/** Rebuilds `tree` with its leaves changed. A leaf's name is its path, such as "0.weights". */
export function mapLeaves<T>(tree: T, change: (leaf: Operand, name: string) => unknown): Tensors<T> {
  const visit = (branch: unknown, name: string, depth: number): unknown => {
    if (branch === undefined || branch === null) return branch;
    if (isLeaf(branch)) return change(branch, name);
    const below = (child: unknown, key: string | number): unknown =>
      visit(child, depth > 0 ? `${name}.${key}` : `${key}`, depth + 1);
    if (depth > DEEPEST) throw new TempogradError("limit", `A tree nests more than ${DEEPEST} deep, or holds itself.`);
    if (Array.isArray(branch)) return branch.map(below);
    if (Object.prototype.toString.call(branch) === "[object Object]") {
      return Object.fromEntries(Object.entries(branch).map(([key, child]) => [key, below(child, key)]));
    }
    const message =
      branch instanceof Promise
        ? "A promise stands where tensors belong. Ops are synchronous: await outside the function."
        : `${name ? show(name) : "The tree"} is ${show(branch)}. Use tensors or numbers, in plain objects and arrays.`;
    throw new TempogradError("bad-value", message);
  };
  return visit(tree, "", 0) as Tensors<T>;
}

/** What `change` makes of each leaf, in order. */
export function listLeaves<R>(tree: unknown, change: (leaf: Operand, name: string) => R): R[] {
  const leaves: R[] = [];
  mapLeaves(tree, (leaf, name) => leaves.push(change(leaf, name)));
  return leaves;
}

/** A tree like `like` with `leaves`, in the order of `listLeaves`. */
export function withLeaves<T>(like: T, leaves: readonly Tensor[]): Tensors<T> {
  let next = 0;
  return mapLeaves(like, () => leaves[next++]);
}

/** Changes each tensor of a tree. */
export function mapTree<T>(tree: T, change: (leaf: Tensor, name: string) => Tensor): Tensors<T> {
  return mapLeaves(tree, (leaf, name) => change(leaf instanceof Tensor ? leaf : tensor(leaf), name));
}

/** The leaves by name, as `saveTensors` takes them. */
export function flattenTree(tree: unknown): Record<string, Tensor> {
  const named = new Map<string, Tensor>();
  mapTree(tree, (leaf, name) => {
    if (named.has(name)) throw new TempogradError("bad-value", `Two tensors are named ${show(name)}. Rename one.`);
    named.set(name, leaf);
    return leaf;
  });
  return Object.fromEntries(named);
}

/** The inverse of `flattenTree`. The names and shapes must be exactly those of `like`. */
export function unflattenTree<T>(like: T, named: Readonly<Record<string, Operand>>): Tensors<T> {
  const unused = new Map(Object.entries(flattenTree(named)));
  const misfit = (name: string, problem: string): TempogradError =>
    new TempogradError("bad-shape", `The tensor ${show(name)} ${problem}. Use tensors from the same network.`);
  const tree = mapLeaves(like, (leaf, name) => {
    const { shape } = numbersOf(leaf, name);
    const found = unused.get(name);
    if (!found) throw misfit(name, "is missing");
    if (!sameShape(found.shape, shape)) throw misfit(name, `is ${showShape(found.shape)}, not ${showShape(shape)}`);
    unused.delete(name);
    return found;
  });
  for (const name of unused.keys()) throw misfit(name, "is not expected");
  return tree;
}
