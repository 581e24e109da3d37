"""PyTorch as a contestant: eager and, in training, compiled too, with denormals flushed and fused Adam, on one thread and on all."""
from functools import partial

import torch
import torch.nn.functional as F

import chains
import training
from protocol import ON_CARD, serve

torch.set_flush_denormal(True)
ALL_THREADS = torch.get_num_threads()


class Torch:
    xp = torch
    compiles = False
    array, log_sigmoid, relu, constant = map(staticmethod, (torch.as_tensor, F.logsigmoid, F.relu, torch.detach))
    softmax = staticmethod(partial(torch.softmax, dim=-1))
    log_softmax = staticmethod(partial(torch.log_softmax, dim=-1))
    compile = staticmethod(torch.no_grad())
    wait = staticmethod(lambda values: values)

    training = ("tree", "tree bf16", "tree compiled", "tree bf16 compiled")
    bfloat16, matmul = map(staticmethod, (torch.Tensor.bfloat16, torch.matmul))
    fuse = staticmethod(partial(torch.compile, dynamic=False))

    @staticmethod
    def scan(step, carry, inputs):
        outputs = []
        for x in inputs.unbind():
            carry, output = step(carry, x)
            outputs.append(output)
        return carry, torch.stack(outputs)

    @staticmethod
    def segment_sum(values, segments, count):
        return values.new_zeros(count, values.shape[1]).index_add_(0, segments, values)

    @staticmethod
    def conv(x, w):
        return F.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1)).permute(0, 2, 3, 1)

    @staticmethod
    def max_pool(x):
        return F.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)

    @staticmethod
    def with_gradient(f, inputs):
        inputs = [x.requires_grad_() for x in inputs]

        def both():
            values = f(inputs)
            return values.detach(), torch.autograd.grad(values.sum(), inputs)

        return both

    @staticmethod
    def adam(loss, initial, rate):
        weights = [torch.tensor(w, requires_grad=True) for w in initial]
        optimiser = torch.optim.Adam(weights, rate, fused=True)

        def step(batch):
            optimiser.zero_grad()
            value = loss(weights, batch)
            value.backward()
            optimiser.step()
            return value.detach()

        return step, lambda: weights


class TorchOnCard(Torch):
    wait = staticmethod(lambda values: [value.cpu() for value in values])

    @staticmethod
    def with_gradient(f, inputs):
        """Through pinned memory in both directions."""
        pinned = lambda x: x.cpu().pin_memory() if x.is_cuda else x.clone()
        on_host, gradients = [pinned(x) for x in inputs], [pinned(x) for x in inputs]

        def both():
            values, slopes = Torch.with_gradient(f, [x.to(inputs[0].device, copy=True) for x in on_host])()
            return values.cpu(), [gradient.copy_(slope) for gradient, slope in zip(gradients, slopes)]

        return both


def on_each_thread_count(formulations_of):
    def with_threads(prepare, threads):
        run, values = prepare()

        def run_on_threads():
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
            return run()

        return run_on_threads, values

    return lambda job: {
        f"{name}/{threads}": partial(with_threads, prepare, threads)
        for name, prepare in formulations_of(Torch, job).items()
        for threads in sorted({1, ALL_THREADS})
    }


def ctc(lib, job):
    """Nothing here is cached, so the same transcripts cost as much as new ones."""
    logits, transcripts = lib.array(job["logits"].swapaxes(0, 1).copy()), lib.array(job["transcripts"]).long()
    (steps, batch, _), length = logits.shape, transcripts.shape[1]
    lengths = [torch.full((batch,), count) for count in (steps, length)]
    log_p = lambda inputs: -F.ctc_loss(inputs[0].log_softmax(-1), transcripts, *lengths, reduction="none")
    return {"ctc_loss": lambda: (lib.with_gradient(log_p, [logits]), lambda result: [result[0], result[1][0].swapaxes(0, 1)])}


def gru(lib, job):
    x = lib.array(job["x"].swapaxes(0, 1).copy())
    layer = torch.nn.GRU(x.shape[2], len(job["weights"][2]))
    parameters = [layer.weight_ih_l0, layer.bias_ih_l0, layer.weight_hh_l0, layer.bias_hh_l0]
    for parameter, weights in zip(parameters, job["weights"]):
        parameter.data = lib.array(weights.T.copy())
    run = lambda: torch.autograd.grad(layer(x)[0].sum(), parameters)
    return {"nn.GRU": lambda: (run, lambda gradients: [gradient.t() for gradient in gradients])}


jobs = {
    "chain": chains.chain,
    "matrix-chain": chains.matrix_chain,
    "training": training.training,
    "learning": training.learning,
    "recordings": training.recordings,
    "ctc": ctc,
    "gru": gru,
}
if ON_CARD:
    torch.set_default_device("cuda")
serve({kind: partial(formulations_of, TorchOnCard) if ON_CARD else on_each_thread_count(formulations_of) for kind, formulations_of in jobs.items()})
