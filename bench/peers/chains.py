"""The chain in every formulation known to win somewhere, written once for JAX and PyTorch.

`lib` is the library's adapter. An automaton comes trimmed of dead states, as delta [symbol, from, to] and final [state],
with state 0 the start. Each formulation turns it into a function from symbol probabilities [T, B, S] to log P [B].
"""
import itertools

import numpy as np


def rescaled(lib, alpha, axis):
    total = alpha.sum(axis, keepdims=True)
    return alpha / total, lib.xp.log(total).squeeze(axis)


def first_state(lib, states, batch, dtype):
    return lib.array(np.eye(states, 1, dtype=dtype).repeat(batch, 1))


def sweep(lib, step, alpha, inputs, final):
    """alpha is [B, n], and step(alpha, input) gives the next."""
    alpha, logs = lib.scan(lambda alpha, x: rescaled(lib, step(alpha, x), -1), alpha, inputs)
    return logs.sum(0) + lib.xp.log((alpha * final).sum(-1))


def by_vector(lib, delta, final, batch):
    symbols, n, _ = delta.shape
    stacked, w = lib.array(delta.transpose(1, 0, 2).reshape(n, symbols * n)), lib.array(final)
    start = first_state(lib, n, batch, delta.dtype).T
    return lambda p: sweep(lib, lambda alpha, p: ((alpha @ stacked).reshape(-1, symbols, n) * p[:, :, None]).sum(1), start, p, w)


def times_matrix(alpha, matrix):
    return (alpha[:, :, None] * matrix).sum(1)


def by_matrix(lib, delta, final, batch):
    symbols, n, _ = delta.shape
    flat, w = lib.array(delta.reshape(symbols, -1)), lib.array(final)
    start = first_state(lib, n, batch, delta.dtype).T
    return lambda p: sweep(lib, lambda alpha, p: times_matrix(alpha, (p @ flat).reshape(-1, n, n)), start, p, w)


def pairwise_product(lib, matrices):
    """The product of [T, B, n, n] in log T rounds, as a rescaled matrix and the log of its scale."""
    log_scale = 0
    while len(matrices) > 1:
        even = len(matrices) // 2 * 2
        pairs = matrices[:even].reshape(-1, 2, *matrices.shape[1:])
        products = pairs[:, 0] @ pairs[:, 1]
        total = lib.constant(products.sum((-1, -2), keepdims=True))
        log_scale = log_scale + lib.xp.log(total).sum((0, 2, 3))
        matrices = lib.xp.concatenate([products / total, matrices[even:]])
    return matrices[0], log_scale


def by_tree(lib, delta, final, batch):
    symbols, n, _ = delta.shape
    flat, w = lib.array(delta.reshape(symbols, -1)), lib.array(final)

    def log_p(p):
        product, log_scale = pairwise_product(lib, (p @ flat).reshape(-1, batch, n, n))
        return log_scale + lib.xp.log(product[:, 0] @ w)

    return log_p


def edges_of(delta):
    """Sources, targets (sorted), each edge's row among the distinct guards, and those guards as [guard, symbol]."""
    targets, sources = np.nonzero(delta.any(0).T)
    guards, guard_of = np.unique(delta[:, sources, targets].T, axis=0, return_inverse=True)
    return sources, targets, guard_of.ravel(), guards


def by_edges(lib, delta, final, batch):
    """Sparse, with the batch as the last axis."""
    n = len(final)
    sources, targets, guard_of, guards = map(lib.array, edges_of(delta))
    start, w = first_state(lib, n, batch, delta.dtype), lib.array(final)

    def log_p(p):
        step = lambda alpha, g: rescaled(lib, lib.segment_sum(alpha[sources] * g[guard_of], targets, n), 0)
        alpha, logs = lib.scan(step, start, guards @ p.swapaxes(1, 2))
        return logs.sum(0) + lib.xp.log(w @ alpha)

    return log_p


def by_straight_line(lib, delta, final, batch):
    """A line of code for each edge, for a compiler to fuse."""
    sources, targets, guard_of, guards = edges_of(delta)
    incoming = [[(s, g) for s, t, g in zip(sources, targets, guard_of) if t == state] for state in range(len(final))]
    start, guards, w = first_state(lib, len(final), batch, delta.dtype), lib.array(guards), lib.array(final)

    def step(alpha, g):
        after = [sum((alpha[s] * g[k] for s, k in edges), lib.xp.zeros_like(g[0])) for edges in incoming]
        total = lib.constant(sum(after))
        return tuple(mass / total for mass in after), total

    def log_p(p):
        alpha, totals = lib.scan(step, tuple(start), guards @ p.swapaxes(1, 2))
        return lib.xp.log(totals).sum(0) + lib.xp.log(w @ lib.xp.stack(alpha))

    return log_p


FORMULATIONS = {"vector": by_vector, "matrix": by_matrix, "tree": by_tree, "edges": by_edges, "straight-line": by_straight_line}


def trajectory_scorer(lib, formulation, head, part):
    """From one part's logits [T, B, C] to log P [B]."""
    delta, (steps, batch, width) = part["delta"], part["logits"].shape
    live = lib.array((np.arange(steps)[:, None, None] < part["lengths"][:, None]).astype(delta.dtype))
    ragged = part["lengths"].min() < steps
    if ragged:  # Padding reads one more symbol, which changes nothing.
        delta = np.concatenate([delta, np.eye(delta.shape[1], dtype=delta.dtype)[None]])
    chain = FORMULATIONS[formulation](lib, delta, part["final"], batch)
    bits = lib.array(np.array(list(itertools.product((0, 1), repeat=width)), delta.dtype).T) if head == "sigmoid" else None

    def log_p(z):
        p = lib.softmax(z) if head == "softmax" else lib.xp.exp(lib.log_sigmoid(z) @ bits + lib.log_sigmoid(-z) @ (1 - bits))
        return chain(lib.xp.concatenate([p * live, 1 - live], -1) if ragged else p)

    return log_p


def chain(lib, job):
    """A batch that mixes formulas comes sorted into parts, and time-major: both favour the peer."""

    def prepare(formulation):
        scorers = [trajectory_scorer(lib, formulation, job["head"], part) for part in job["parts"]]
        logits = [lib.array(part["logits"]) for part in job["parts"]]
        run = lib.with_gradient(lambda logits: lib.xp.concatenate([score(z) for score, z in zip(scorers, logits)]), logits)
        return run, lambda result: [result[0], *(np.asarray(g).swapaxes(0, 1) for g in result[1])]

    # These ran ten times or more behind the same library's best: eager straight-line code, XLA's tree on a wide batch,
    # and an eager loop of thousands of steps where there is a tree.
    batch, steps, _ = job["logits"].shape
    names = job["formulations"]
    if lib.compiles:
        usable = [name for name in names if name != "tree" or batch <= 8]
    else:
        usable = ["tree"] if "tree" in names and steps > 1000 else [name for name in names if name != "straight-line"]
    return {name: lambda name=name: prepare(name) for name in usable}


def matrix_chain(lib, job):
    """log (v ∏ M w) and its gradient with respect to the matrices."""
    v, w = lib.array(job["v"]), lib.array(job["w"])

    def by_product(matrices):
        product, log_scale = pairwise_product(lib, matrices)
        return log_scale + lib.xp.log((times_matrix(v, product) * w).sum(-1))

    def prepare(log_p):
        run = lib.with_gradient(lambda inputs: log_p(inputs[0]), [lib.array(job["matrices"].swapaxes(0, 1).copy())])
        return run, lambda result: [result[0], np.asarray(result[1][0]).swapaxes(0, 1)]

    ways = {
        "multiply-sum": lambda matrices: sweep(lib, times_matrix, v, matrices, w),
        "matmul": lambda matrices: sweep(lib, lambda alpha, m: (alpha[:, None] @ m)[:, 0], v, matrices, w),
        "tree": by_product,
    }
    return {name: lambda way=way: prepare(way) for name, way in ways.items()}
