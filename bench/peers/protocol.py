"""The contestant's side of bench/harness/protocol.ts."""
import json
import os
import re
import resource
import sys
import time

import numpy as np

# On a GPU, the clock also covers moving a chain's input there and its results back.
ON_CARD = "--card" in sys.argv
clock = time.process_time if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter


def decode(value):
    return np.fromfile(value["file"], value["dtype"]).reshape(value["shape"]) if "dtype" in value else value


def sample(run, seconds):
    samples, calls, end = [], 1, clock() + seconds
    while not samples or clock() < end:
        start = clock()
        for _ in range(calls):
            run()
        elapsed = clock() - start
        samples.append(elapsed / calls)
        if elapsed < 1e-3:
            calls *= 2
    return samples


def peak_bytes():
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) * 1024


def serve(contestant):
    """`contestant` maps each kind of job to a function giving {name: prepare}, where prepare() gives (run, values)."""
    offered, prepared = {}, {}
    for line in sys.stdin:
        request = json.loads(line, object_hook=decode)
        if request["action"] == "load":
            job = request["job"]
            offered, prepared = contestant.get(job["kind"], lambda _: {})(job), {}
            answer = list(offered)
        elif request["action"] == "time":
            samples = sample(prepared[request["formulation"]], request["seconds"])
            answer = {"samples": samples, "peakBytes": peak_bytes()}
        else:
            run, values = offered[request["formulation"]]()
            prepared[request["formulation"]] = run
            start = time.perf_counter()
            result = run()
            answer = {"firstSeconds": time.perf_counter() - start, "peakBytes": peak_bytes()}
            np.concatenate([np.asarray(part, "f8").ravel() for part in values(result)]).tofile(request["file"])
        print(json.dumps(answer), flush=True)
