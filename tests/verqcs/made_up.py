"""Made-up sentences, as data for the extractor and for VerQCS."""

import csv
import itertools
import json

FACTORS = ("salt", "sleep", "blood pressure", "walking")
VERBS = {"raises": "Supports", "lowers": "REFUTES", "and": "neutral"}
TRIPLES = [(a, verb, b) for a, b in itertools.permutations(FACTORS, 2) for verb in VERBS]


def annotated(cause, verb, effect):
    middle, tokens = len(cause.split()), f"{cause} {verb} {effect}".split()
    spans = [(0, middle, "factor"), (middle + 1, len(tokens), "factor")]
    spans += [(middle, middle + 1, "association")] * (verb != "and")
    roles = [{"head": 2, "tail": n, "type": f"arg{n}"} for n in range(2 * (verb != "and"))]
    entities = [dict(zip(("start", "end", "type"), each, strict=True)) for each in spans]
    return {"tokens": tokens, "entities": entities, "relations": roles}


def write_annotations(folder):
    sentences = list(itertools.starmap(annotated, TRIPLES))
    (folder / "train.json").write_text(json.dumps(sentences[3:] * 12))
    (folder / "my-test.json").write_text(json.dumps(sentences[:3]))
    return folder


def write_pairs(folder):
    rows = [(f"{a} raises {b}", f"{a} {verb} {b}", VERBS[verb]) for a, verb, b in TRIPLES]
    for name, part in {"train": rows[6:] * 20, "dev": rows[3:], "test": rows[:6]}.items():
        with (folder / f"x_{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("claim", "evidence", "label"), *part])
    return folder
