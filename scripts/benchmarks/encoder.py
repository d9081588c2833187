"""A fine-tuned text encoder beside the default filter, clean and under word edits."""

import tempfile
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import safetensors.torch

import advgame

EDITS = {"add": [0, 2, 5, 10], "remove": [0, 1, 1, 2]}
# The least radius that changes nothing stands in for no adversary.
ENCODERS = {"encoder": (), "encoder, no adversary": ("adversary.radius=1e-12", "attack_steps=1")}


def run(options: Namespace) -> None:
    if options.quick or not options.corpora or find_spec("transformers") is None:
        print("skipped: it takes long, and needs --corpora and transformers")
        return
    print(f"Recall at 1% false positives, with {EDITS} words")
    for training in options.corpora:
        test = training.with_name(training.name.replace("train", "test"))
        paths = (f"data.path={training}", f"data.test_path={test}")
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            model = advgame.train(*paths, "baselines=false", f"output_dir={folder}/filter").model
            _measure("default filter", model.decision_function, test, time.perf_counter() - start)
            for number, (title, settings) in enumerate(ENCODERS.items()):
                start = time.perf_counter()
                run = advgame.train(
                    "+experiment=text_encoder", *paths, *settings, f"output_dir={folder}/{number}"
                )
                seconds = time.perf_counter() - start
                print(title, run.record["test"])
                encoder = advgame.TextEncoder()
                safetensors.torch.load_model(encoder, run.folder / "learner.safetensors")
                _measure(title, encoder.decision_function, test, seconds)


def _measure(title: str, scores: Any, test: Path, seconds: float) -> None:
    """Every model meets the same search, which sees only its scores."""
    report = advgame.evaluate(scores, str(test), adversary=EDITS)
    recalls = report["models"]["advgame"]["attacks"]["edits"]["matched"]["recall"]
    figures = " ".join(f"{recall:.3f}" for recall in recalls)
    print(f"{title}: {figures} (a heuristic), trained and tested in {seconds:.0f} s", flush=True)
