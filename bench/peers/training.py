"""Training steps on the calibrated objective with Adam, written once for JAX and PyTorch.

A batch holds its frames without padding. `rows` [T, B] gives each step's frame, or -1 past a trajectory's end, and
each trajectory has its own delta [S, n, n] and final [n].
"""
import numpy as np

from chains import pairwise_product, sweep, times_matrix


def logits_of(lib, weights, frames):
    """Pairs of weight and bias: convolutions with 2 × 2 max pooling first, if any, and then dense layers."""
    x = frames
    for w, b in zip(weights[:-2:2], weights[1:-2:2]):
        x = lib.relu(lib.max_pool(lib.conv(x, w) + b) if w.ndim == 4 else x.reshape(len(x), -1) @ w + b)
    return x.reshape(len(x), -1) @ weights[-2] + weights[-1]


def loss_of(lib, beta, formulation):
    def loss(weights, batch):
        p = lib.softmax(logits_of(lib, weights, batch["frames"]))
        live = (batch["rows"] >= 0)[:, :, None, None]
        (steps, size), n = batch["rows"].shape, batch["final"].shape[-1]
        # The trajectories and their baselines under q run as one batch.
        observed = lib.xp.einsum("tbs,bsij->tbij", p[batch["rows"]], batch["delta"])
        baseline = lib.xp.einsum("s,bsij->bij", p.mean(0), batch["delta"])[None]
        identity = lib.array(np.eye(n, dtype="f4"))
        matrices = lib.xp.concatenate([lib.xp.where(live, m, identity) for m in (observed, baseline)], 1)
        final = lib.xp.concatenate([batch["final"]] * 2)
        if formulation == "tree":
            product, log_scale = pairwise_product(lib, matrices)
            log_p = log_scale + lib.xp.log((product[:, 0] * final).sum(-1))
        else:
            log_p = sweep(lib, times_matrix, lib.xp.broadcast_to(identity[0], final.shape), matrices, final)
        return (beta * log_p[size:] - log_p[:size]).mean()

    return loss


def trainer(lib, job, formulation):
    """One pass over the job's batches, giving their losses; and a function that gives the current weights."""
    batches = [{key: lib.array(batch[key]) for key in ("frames", "rows", "delta", "final")} for batch in job["batches"]]
    step, weights = lib.adam(loss_of(lib, job["beta"], formulation), job["weights"], job["learningRate"])
    return lambda: lib.wait([step(batch) for batch in batches]), weights


def training(lib, job):
    return {name: lambda name=name: (trainer(lib, job, name)[0], lambda losses: losses) for name in ("scan", "tree")}


def convergence(lib, job):
    """Trains until the accuracy reaches the target, and gives that accuracy."""

    def prepare(formulation):
        one_pass, weights = trainer(lib, job, formulation)
        frames = lib.array(job["test"]["frames"])
        predict = lib.compile(lambda weights, frames: logits_of(lib, weights, frames).argmax(-1))

        def run():
            for _ in range(job["mostPasses"]):
                one_pass()
                accuracy = (np.asarray(predict(weights(), frames)) == job["test"]["symbols"]).mean()
                if accuracy >= job["target"]:
                    break
            return accuracy

        return run, lambda accuracy: [accuracy]

    return {name: lambda name=name: prepare(name) for name in ("scan", "tree")}
