"""Running trials in parallel, and keeping each one's result so that a study can resume."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advgame.data.dataset import Dataset
from advgame.study.trials import Setting, TrialOutcome, draw, trial
from advgame.system.files import write_json
from advgame.system.progress import progress
from advgame.system.workers import Workers


@dataclass(frozen=True)
class Task:
    """Draw `size` rows from `pool`, fit each of `settings` on them, and measure it on `test`."""

    name: str  # unique within a stage, because it names the task's file
    pool: Dataset
    size: int
    seed: tuple[int, ...]
    test: Dataset | None
    settings: list[Setting]


class TaskRunner:
    """Runs tasks in `jobs` processes. A finished task is a file in `folder`, and is not rerun.

    Attributes:
        n_fits: The fits of all tasks so far, whether run or read back.
        n_unconverged: Those among them that fell short of their tolerance.
    """

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.workers = Workers(Workers.for_jobs(jobs).count, start_at_once=True)
        self.n_fits = 0
        self.n_unconverged = 0

    def run(self, stage: str, tasks: list[Task]) -> list[list[TrialOutcome]]:
        """Return for each task the outcome of each of its settings."""
        pending = [task for task in tasks if not self._file(stage, task).exists()]
        n_finished = len(tasks) - len(pending)
        running = self.workers.map(_run_and_save, self._calls(stage, pending))
        for _ in progress(running, stage.title(), "tasks", total=len(tasks), initial=n_finished):
            pass  # each task writes its own file
        results = [json.loads(self._file(stage, task).read_bytes()) for task in tasks]
        for outcomes in results:
            self.n_fits += len(outcomes)
            self.n_unconverged += sum(outcome["short"] for outcome in outcomes)
        return results

    def _calls(self, stage: str, tasks: list[Task]) -> Iterator[Any]:
        """Draw each task's rows here, when its turn comes, so that no worker is sent a pool."""
        for task in tasks:
            train = draw(task.pool, task.size, task.seed)
            yield self._file(stage, task), train, task.test, task.settings

    def _file(self, stage: str, task: Task) -> Path:
        return self.folder / f"{stage} {task.name}.json"


def _run_and_save(
    file: Path, train: Dataset, test: Dataset | None, settings: list[Setting]
) -> None:
    write_json(file, trial(train, test, settings))
