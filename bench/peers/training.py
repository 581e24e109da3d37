"""Training steps on the calibrated objective with Adam, written once for JAX and PyTorch.

A batch holds its frames without padding. `rows` [T, B] gives each step's frame, or -1 past a trajectory's end, and
each trajectory has its own delta [S, n, n] and final [n].
"""
import numpy as np

from chains import pairwise_product, sweep, times_matrix


def logits_of(lib, weights, frames, half=False):
    """Pairs of weight and bias: convolutions with 2 × 2 max pooling first, if any, and then dense layers.

    With `half`, the hidden layers multiply in bfloat16.
    """
    x = frames
    narrow = lib.bfloat16 if half else lambda x: x
    for w, b in zip(weights[:-2:2], weights[1:-2:2]):
        x, w = narrow(x), narrow(w)
        x = lib.relu(lib.max_pool(lib.conv(x, w) + b) if w.ndim == 4 else lib.matmul(x.reshape(len(x), -1), w) + b)
    return x.reshape(len(x), -1) @ weights[-2] + weights[-1]


def loss_of(lib, beta, formulation):
    half = "bf16" in formulation

    def loss(weights, batch):
        p = lib.softmax(logits_of(lib, weights, batch["frames"], half))
        live = (batch["rows"] >= 0)[:, :, None, None]
        (steps, size), n = batch["rows"].shape, batch["final"].shape[-1]
        # The trajectories and their baselines under q run as one batch.
        observed = lib.xp.einsum("tbs,bsij->tbij", p[batch["rows"]], batch["delta"])
        baseline = lib.xp.einsum("s,bsij->bij", p.mean(0), batch["delta"])[None]
        identity = lib.array(np.eye(n, dtype="f4"))
        matrices = lib.xp.concatenate([lib.xp.where(live, m, identity) for m in (observed, baseline)], 1)
        final = lib.xp.concatenate([batch["final"]] * 2)
        if "tree" in formulation:
            product, log_scale = pairwise_product(lib, matrices)
            log_p = log_scale + lib.xp.log((product[:, 0] * final).sum(-1))
        else:
            log_p = sweep(lib, times_matrix, lib.xp.broadcast_to(identity[0], final.shape), matrices, final)
        return (beta * log_p[size:] - log_p[:size]).mean()

    return loss


def trainer(lib, job, formulation):
    """One pass over the job's batches, giving their losses; and a function that gives the current weights."""
    batches = [{key: lib.array(batch[key]) for key in ("frames", "rows", "delta", "final")} for batch in job["batches"]]
    if "bf16" in formulation:  # The frames are rounded once, off the clock.
        batches = [{**batch, "frames": lib.bfloat16(batch["frames"])} for batch in batches]
    loss = loss_of(lib, job["beta"], formulation)
    step, weights = lib.adam(lib.fuse(loss) if "compiled" in formulation else loss, job["weights"], job["learningRate"])
    return lambda: lib.wait([step(batch) for batch in batches]), weights


def training(lib, job):
    return {name: lambda name=name: (trainer(lib, job, name)[0], lambda losses: losses) for name in lib.training}


def learning(lib, job):
    """Trains until the accuracy reaches the target, and gives the lesser of the two."""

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

        return run, lambda accuracy: [min(accuracy, job["target"])]

    return {name: lambda name=name: prepare(name) for name in lib.training if "compiled" not in name}


def window_statistics(rows, window, stride):
    windows = np.lib.stride_tricks.sliding_window_view(rows, window, 0)[::stride]
    return np.concatenate([summary(windows, -1) for summary in (np.mean, np.std, np.min, np.max)], -1)


def recordings(lib, job):
    """Cross-entropy on each window's middle label. A test row takes the class of the window whose middle is nearest."""
    window, stride, classes = job["options"]["window"], job["options"]["stride"], len(job["names"])

    def run():
        train, test = ([window_statistics(one["rows"], window, stride) for one in job[part]] for part in ("train", "test"))
        y = np.concatenate([one["symbols"][window // 2 :: stride][: len(x)] for one, x in zip(job["train"], train)])
        x, y = np.concatenate(train)[y >= 0], np.eye(classes, dtype="f4")[y[y >= 0]]
        scaled = lambda frames: lib.array((frames - x.mean(0)) / (x.std(0) + 1e-9))
        firsts = np.cumsum([0] + [len(frames) for frames in test])
        nearest = np.concatenate([
            first + np.clip((np.arange(len(one["rows"])) - (window - stride) // 2) // stride, 0, len(frames) - 1)
            for first, one, frames in zip(firsts, job["test"], test)
        ])
        truth = np.concatenate([one["symbols"] for one in job["test"]])
        random = np.random.default_rng(1)
        drawn = lambda *shape: (random.standard_normal(shape) / np.sqrt(shape[0])).astype("f4")
        initial = [drawn(x.shape[1], 128), np.zeros(128, "f4"), drawn(128, classes), np.zeros(classes, "f4")]
        loss = lambda weights, batch: -(batch[1] * lib.log_softmax(logits_of(lib, weights, batch[0]))).sum(-1).mean()
        step, weights = lib.adam(loss, initial, 0.01)
        order = random.permutation(len(x))
        batches = [(scaled(x[some]), lib.array(y[some])) for some in order[: len(x) // 128 * 128].reshape(-1, 128)]
        frames = scaled(np.concatenate(test))
        predict = lib.compile(lambda weights, frames: logits_of(lib, weights, frames).argmax(-1))
        for _ in range(job["mostPasses"]):
            lib.wait([step(batch) for batch in batches])
            accuracy = (np.asarray(predict(weights(), frames))[nearest] == truth)[truth >= 0].mean()
            if accuracy >= job["target"]:
                break
        return accuracy

    return {"window statistics": lambda: (run, lambda accuracy: [min(accuracy, job["target"])])}
