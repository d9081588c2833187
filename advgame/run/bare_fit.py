"""The saved model of a run, and nothing else: no folder, no Lightning, no test and no report."""

from contextlib import ExitStack

import torch

from advgame.data.options import RunLog
from advgame.data.sharding import Readers
from advgame.run.calibrate import Calibrated, make_filter, prefetch_for_calibration
from advgame.run.config import Config
from advgame.run.in_memory import InMemoryInputs
from advgame.run.prepare import prepare
from advgame.run.store import FitStore
from advgame.run.threads import few_threads, workers_for
from advgame.run.tuning import tune_game
from advgame.system.workers import Workers
from advgame.training.processes import Processes


def bare_fit(config: Config, given: InMemoryInputs) -> Calibrated:
    """Tune, fit and calibrate as `advgame.fit` does."""
    log = RunLog()
    workers = Workers.for_jobs(config.jobs)
    with torch.random.fork_rng(devices=[]), few_threads(workers), ExitStack() as stack:
        stack.enter_context(workers)
        processes = Processes.of(config.trainer)
        prepared = prepare(config, {}, log, processes, given, Readers(workers=workers))
        store = FitStore(stack.enter_context(workers_for(prepared.method, workers)))
        settings = (
            tune_game(prepared, None, store, log).game.settings if prepared.wants_tuning else {}
        )
        method = prepared.method.with_settings(settings)
        shares = prepared.shares.with_settings(settings)
        prefetch_for_calibration(method, shares, prepared, store)
        fit = method.fit(prepared.final.problem)
        if not fit.result.succeeded:
            raise RuntimeError(f"the fit ended as {fit.result.status}: {fit.result.reason}")
        method = method.limited_like(fit.result)
        return make_filter(method, fit, shares, prepared.final, prepared.objective, store)
