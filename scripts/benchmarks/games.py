"""The four games and a network on the sample, under the same attacks."""

import json
import tempfile
import time
from argparse import Namespace
from typing import Any

import advgame

PRICED = "adversary=insert"


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    print("recall at 1% false positives: clean; 10, 20 and 50 words added; 10 removed")
    nash = _measure("Nash", PRICED, "game=nash")
    same_players = (f"{role}.reg={nash[f'{role}_reg']}" for role in ("learner", "adversary"))
    _measure("Stackelberg", PRICED, "game=stackelberg", *same_players)
    _measure("minimax", PRICED, "game=minimax")
    _measure("budget")
    _measure("network", "+experiment=robust_mlp")


def _measure(title: str, *settings: str) -> dict[str, Any]:
    """Tune what `settings` leave open, print the figures, and return the chosen settings."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        outcome = advgame.train(*settings, "tune=true", "baselines=false", f"output_dir={folder}")
        seconds = time.perf_counter() - start
        report = json.loads((outcome.folder / "report.json").read_text())
    attacks = report["models"]["advgame"]["attacks"]
    recalls = [*attacks["add"]["matched"]["recall"], attacks["remove"]["matched"]["recall"][1]]
    chosen = outcome.record["settings"]
    print(f"  {title:<12}", *(f"{recall:.2f}" for recall in recalls), attacks["add"]["rigour"])
    if "edits" in attacks:
        print("    the ladder:", *(f"{r:.2f}" for r in attacks["edits"]["matched"]["recall"]))
    print(
        f"    λ+ {chosen['learner_reg']}, λ− {chosen['adversary_reg']}, learner's cost "
        f"{outcome.result.certificate.learner_cost:.1f}, whole run {seconds:.0f} s",
        flush=True,
    )
    return chosen
