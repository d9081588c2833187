"""`advgame train`."""

from collections.abc import Sequence
from functools import partial

from omegaconf import DictConfig

from advgame.cli.hydra_app import FellShort, launch
from advgame.cli.main import FELL_SHORT, INTERRUPTED
from advgame.cli.sweep import SweepRun
from advgame.system.memory import configure_gc, freeze_new_imports
from advgame.system.terminal import show


def run(arguments: Sequence[str]) -> int:
    return launch("train", partial(_job, arguments), arguments)


def _job(arguments: Sequence[str], config: DictConfig, overrides: list[str]) -> None:
    configure_gc()
    from advgame.cli.summary import summarise
    from advgame.run.in_memory import InMemoryInputs
    from advgame.run.train import run_job  # --help and mistyped keys need not wait for torch

    freeze_new_imports()
    sweep = SweepRun.current(arguments)
    try:
        outcome = run_job(
            config, overrides, InMemoryInputs(), None if sweep is None else sweep.swept
        )
    except (Exception, KeyboardInterrupt) as error:
        if sweep is not None:
            sweep.record_failure("error" if isinstance(error, Exception) else "interrupted")
        raise
    if outcome.is_first_process:
        if sweep is not None:
            sweep.record(outcome.result.status, outcome.figures)
        show(summarise(outcome.record, outcome.folder, None if sweep is None else sweep.table))
    if not outcome.result.succeeded:
        raise FellShort(INTERRUPTED if outcome.result.status == "interrupted" else FELL_SHORT)
