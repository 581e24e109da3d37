"""Times what Spot's ltlf2dfa does, in-process: from text to a minimal automaton, by the translation named in argv."""
import json
import statistics
import sys
import time

import spot

TRANSLATIONS = {
    "direct": lambda formula: spot.minimize_mtdfa(spot.ltlf_to_mtdfa(formula)),
    "compositional": spot.ltlf_to_mtdfa_compose,
}


def seconds_per_call(text, budget):
    translate, times = TRANSLATIONS[sys.argv[1]], []
    while sum(times) < budget:
        start = time.perf_counter()
        translate(spot.formula(text))
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 2 :])


texts = json.load(sys.stdin)
print(json.dumps([seconds_per_call(text, 0.3 / len(texts)) for text in texts]))
