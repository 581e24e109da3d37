"""Writes the six sets of docs/recordings.md, "Other kinds of data", in the layout that `reproduce -- corpus` reads.

    python other_sets.py ARCHIVES OUT

ARCHIVES has a folder for each set of the UCR and UEA archives, with NAME_TRAIN.ts and NAME_TEST.ts. sktime ships them
in datasets/data. Each reference is 100, so a share is a plain accuracy.
"""

import csv
import io
import itertools
import json
import random
import sys
import sysconfig
import tokenize
from pathlib import Path

import numpy as np

# For each set: the clips that are joined into one recording, and the window.
CLIPS = {
    "JapaneseVowels": (8, None),
    "BasicMotions": (4, 20),
    "ACSF1": (5, 96),
    "PLAID": (8, 32),
    "OSULeaf": (6, 64),
}
PASSAGES = {"train": 40, "test": 20}
PASSAGE_LENGTH = 1000


def read_clips(path):
    for line in path.read_text().split("@data")[1].split():
        *channels, label = line.split(":")
        yield np.array([channel.split(",") for channel in channels], dtype=np.float32).T, f"c{label.lower()}"


def joined_clips(folder, count):
    for split in ("train", "test"):
        clips = list(read_clips(folder / f"{folder.name}_{split.upper()}.ts"))
        random.Random(0).shuffle(clips)
        for start in range(0, len(clips), count):
            some = clips[start : start + count]
            yield split, np.concatenate([rows for rows, _ in some]), [label for rows, label in some for _ in rows]


def labelled_source(text):
    labels = ["code"] * len(text)
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = {tokenize.COMMENT: "comment", tokenize.STRING: "string"}.get(token.type)
        if kind:
            start, end = (starts[line - 1] + column for line, column in (token.start, token.end))
            labels[start:end] = [kind] * (end - start)
    return labels


def passages():
    """The middles of the standard library's modules, with each character one-hot."""
    texts = [path.read_text("utf8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
    texts = [text for text in texts if len(text) > 5 * PASSAGE_LENGTH]
    random.Random(0).shuffle(texts)
    for split, text in zip([split for split, count in PASSAGES.items() for _ in range(count)], texts):
        span = slice(len(text) // 2, len(text) // 2 + PASSAGE_LENGTH)
        codes = [min(max(ord(character) - 31, 0), 96) for character in text[span]]
        yield split, np.eye(97, dtype=np.float32)[codes], labelled_source(text)[span]


def write_set(folder, recordings, window=None):
    folder.mkdir(parents=True, exist_ok=True)
    tables = {"split": [("recording", "split")], "labels": [("recording", "activity", "start", "end")]}
    for index, (split, rows, labels) in enumerate(recordings):
        name, end = f"r{index}", 0
        np.save(folder / name, np.ascontiguousarray(rows))
        tables["split"].append((name, split))
        for label, run in itertools.groupby(labels):
            start, end = end, end + len(list(run))
            tables["labels"].append((name, label, start, end))
    for name, table in tables.items():
        with open(folder / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows(table)
    (folder / "about.json").write_text(json.dumps({"options": {"window": window} if window else {}, "reference": 100}))


if __name__ == "__main__":
    archives, out = map(Path, sys.argv[1:])
    for name, (count, window) in CLIPS.items():
        write_set(out / name, joined_clips(archives / name, count), window)
    write_set(out / "PythonSource", passages())
