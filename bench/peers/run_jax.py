"""Jitted JAX as a contestant. Without --card, its inputs are on its device before the clock starts."""
import os
import sys
from functools import partial

import jax
import jax.numpy as jnp

import chains
import training
from protocol import ON_CARD, serve

# XLA hands even small jobs from thread to thread, and can be several times faster with one. It reads this just once.
if "--one-thread" in sys.argv:
    os.environ["NPROC"] = "1"


class Jax:
    xp = jnp
    compiles = True
    array, softmax, log_sigmoid, relu = map(staticmethod, (jnp.asarray, jax.nn.softmax, jax.nn.log_sigmoid, jax.nn.relu))
    scan, constant, compile, wait = map(staticmethod, (jax.lax.scan, jax.lax.stop_gradient, jax.jit, jax.block_until_ready))
    segment_sum = staticmethod(partial(jax.ops.segment_sum, indices_are_sorted=True))

    training = ("scan", "tree", "scan bf16", "tree bf16")
    log_softmax = staticmethod(jax.nn.log_softmax)
    bfloat16 = staticmethod(lambda x: x.astype(jnp.bfloat16))
    matmul = staticmethod(jnp.matmul)

    @staticmethod
    def conv(x, w):
        return jax.lax.conv_general_dilated(x, w, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))

    @staticmethod
    def max_pool(x):
        n, height, width, channels = x.shape
        return x.reshape(n, height // 2, 2, width // 2, 2, channels).max((2, 4))

    @staticmethod
    def with_gradient(f, inputs):
        @jax.jit
        def both(inputs):
            values, pull_back = jax.vjp(f, inputs)
            return values, pull_back(jnp.ones_like(values))[0]

        if ON_CARD:
            on_host = jax.device_get(inputs)
            return lambda: jax.device_get(both(on_host))
        return lambda: jax.block_until_ready(both(inputs))

    @staticmethod
    def adam(loss, initial, rate):
        @partial(jax.jit, donate_argnums=0)
        def update(state, batch):
            weights, means, squares, t = state
            value, gradients = jax.value_and_grad(loss)(weights, batch)
            means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients)]
            squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, gradients)]
            size, correction = rate / (1 - 0.9**t), 1 / (1 - 0.999**t)
            weights = [w - size * m / (jnp.sqrt(s * correction) + 1e-8) for w, m, s in zip(weights, means, squares)]
            return (weights, means, squares, t + 1), value

        zeros = lambda: [jnp.zeros_like(w) for w in initial]
        state = ([jnp.array(w) for w in initial], zeros(), zeros(), jnp.float32(1))

        def step(batch):
            nonlocal state
            state, value = update(state, batch)
            return value

        return step, lambda: state[0]


def chain(job):
    jax.config.update("jax_enable_x64", job["precision"] == "f64")
    return chains.chain(Jax, job)


serve({
    "chain": chain,
    "matrix-chain": partial(chains.matrix_chain, Jax),
    "training": partial(training.training, Jax),
    "learning": partial(training.learning, Jax),
    "recordings": partial(training.recordings, Jax),
})
