"""Times what Spot's ltlf2dfa does, in-process: from text to a minimal automaton, by each of its two translations."""
import json
import os
import signal
import statistics
import sys
import time

import spot

# As in public.ts.
LEAST_CALLS = 5
LONG = 0.1


def compositional(formula):
    return spot.ltlf_to_mtdfa_compose(formula)


def direct(formula):
    return spot.minimize_mtdfa(spot.ltlf_to_mtdfa(formula))


def seconds_per_call(translate, text, budget):
    times = []
    while sum(times) < budget or (len(times) < LEAST_CALLS and sum(times) < LONG):
        start = time.perf_counter()
        translate(spot.formula(text))
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 2 :])


def within(patience, *arguments):
    """Times in a child process, since Spot cannot be interrupted. None if that takes longer than `patience`."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        signal.setitimer(signal.ITIMER_REAL, patience)
        os.write(writing, repr(seconds_per_call(*arguments)).encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.read()
    if os.WIFEXITED(status := os.waitpid(child, 0)[1]) and os.WEXITSTATUS(status) != 0:
        sys.exit("Spot failed on a formula.")
    return float(answer) if answer else None


def both(text, budget, patience):
    first = within(patience, compositional, text, budget)
    # The direct translation matters only where it is the faster.
    if first is not None:
        patience = 3 * budget + min(LEAST_CALLS * first, LONG + first)
    second = within(patience, direct, text, budget)
    return [first, second]


job = json.load(sys.stdin)
compositional(spot.formula("F a & G b"))
print(json.dumps([both(text, job["budget"], job["patience"]) for text in job["texts"]]))
