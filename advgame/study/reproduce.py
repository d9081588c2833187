"""The paper's study, from its config to its folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out, is_dated
from advgame.errors import InputError
from advgame.report.pages import picture, write_page
from advgame.run.config import validate
from advgame.run.folder import RUNS
from advgame.run.overrides import configure
from advgame.study.figures import COLUMNS, figures, table
from advgame.study.protocol import Design, Study
from advgame.study.trials import PREPROCESSING
from advgame.system.files import write_bytes, write_json
from advgame.system.spreadsheet import write_table

MIN_DRAWS = 2  # for a standard error
MIN_DRAW_SIZE = 10
# A small set's pool grows beyond its oldest fifth, or all draws would be nearly the same.
POOL_SIZE_IN_DRAWS = 4
MAX_GROWN_POOL_SHARE = 0.5


@dataclass
class StudyConfig:
    """The settings of a study. `conf/reproduce.yaml` holds the defaults."""

    data: DataOptions
    quick: bool
    full: Design
    short: Design
    seed: int
    jobs: int
    output_dir: str | None
    resume: bool

    @property
    def design_key(self) -> str:
        """The key of the design in use."""
        return "short" if self.quick else "full"

    @property
    def design(self) -> Design:
        return self.short if self.quick else self.full


def reproduce(*overrides: str) -> dict[str, Any]:
    """Run the paper's study as `advgame reproduce` does, and return the content of `study.json`.

    Args:
        *overrides: Its arguments, such as "quick=true".
    """
    return run_study(configure("reproduce", overrides))


def run_study(composed: DictConfig) -> dict[str, Any]:
    """Run the study that `composed` describes, or go on with it."""
    config = validate(composed, StudyConfig)
    _check_design(config)
    log = RunLog()
    data = read(config.data, log, preprocessing=PREPROCESSING)
    pool, test = _pool_and_test(data, config, log)
    folder = _claim_folder(config, data)
    if "size" not in data.extras:
        log.say("The data has no sizes, so the storage experiment is skipped")
    study = Study(
        pool=pool,
        test=test,
        all_rows=data,
        design=config.design,
        seed=config.seed,
        task_folder=folder / "tasks",
        jobs=config.jobs,
    )
    results = study.run()
    _write_results(folder, results, log)
    return results | {"folder": str(folder)}


def _check_design(config: StudyConfig) -> None:
    """Refuse a design that could not run to its end."""
    design = config.design

    def require(holds: bool, key: str, requirement: str) -> None:
        if not holds:
            raise InputError(
                f"{config.design_key}.{key} must be {requirement}, not {getattr(design, key)}"
            )

    require(design.size >= MIN_DRAW_SIZE, "size", f"{MIN_DRAW_SIZE} or more")
    require(design.tuning_draws >= 1, "tuning_draws", "1 or more")
    require(design.first_draws >= MIN_DRAWS, "first_draws", f"{MIN_DRAWS} or more")
    require(design.draws >= MIN_DRAWS, "draws", f"{MIN_DRAWS} or more")
    require(min(design.regs, default=0) > 0, "regs", "one or more numbers above 0")
    require(design.stride >= 1, "stride", "1 or more")
    require(
        min(design.timed_sizes, default=0) >= MIN_DRAW_SIZE,
        "timed_sizes",
        f"one or more sizes of at least {MIN_DRAW_SIZE}",
    )


def _pool_and_test(data: Dataset, config: StudyConfig, log: RunLog) -> tuple[Dataset, Dataset]:
    """Return the oldest rows, and the others in order of arrival."""
    options = config.data
    dated = data
    if options.path is None and options.split_date is None:  # the built-in sample
        options = replace(options, split_date=SPLIT_DATE)
    elif options.split_date is None and not is_dated(data):
        log.say("The data has no dates, so the order of its rows stands for their arrival")
        dated = replace(data, dates=np.arange(len(data)).astype("datetime64[s]"))

    draw_size = config.design.size
    min_pool_share = min(POOL_SIZE_IN_DRAWS * draw_size / len(data), MAX_GROWN_POOL_SHARE)
    options = replace(options, test_share=min(options.test_share, 1 - min_pool_share))
    pool_rows, test_rows = hold_out(dated, options, config.seed, RunLog(quiet=True))
    arrival_order = np.argsort(dated.dates[test_rows], kind="stable")
    pool = data.rows(pool_rows)
    test = data.rows(test_rows[arrival_order])

    log.say(f"Pool: {pool.describe()}. Test: {test.describe()}")
    if len(pool) <= draw_size:
        raise InputError(
            f"the pool has {len(pool)} rows, too few for draws of {draw_size}: "
            f"lower {config.design_key}.size"
        )
    return pool, test


def _claim_folder(config: StudyConfig, data: Dataset) -> Path:
    """Return the study's folder, and record in it which study that is.

    By default the folder is named after the study, so that a rerun finds it.
    """
    identity = asdict(config.design) | {
        "data": asdict(config.data),
        "seed": config.seed,
        "content": _naming_hash(data),
    }
    if config.output_dir:
        folder = Path(config.output_dir).expanduser()
    else:
        identity_hash = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        folder = RUNS / f"study-{identity_hash[:8]}"

    identity["digest"] = data.digest()
    identity_file = folder / "design.json"
    if identity_file.exists():
        # A study of release 0.1.0 has no digest.
        stored = {"digest": identity["digest"]} | json.loads(identity_file.read_bytes())
        if not (config.resume and stored == identity):
            raise InputError(
                f"{folder} holds an earlier study with other data or settings: "
                "give another output_dir"
            )
    write_json(identity_file, identity)
    return folder


def _naming_hash(data: Dataset) -> str:
    """Hash the labels, words and numbers. It must not change: it finds stored studies."""
    arrays = [data.labels, data.records.words.presence.indices, *data.records.numbers.values()]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def _write_results(folder: Path, results: dict[str, Any], log: RunLog) -> None:
    """Write the figures, the numbers as CSV and JSON, and the page that shows both."""
    figures_by_name = figures(results)
    for name, figure in figures_by_name.items():
        write_bytes(folder / f"{name}.png", picture(figure, "png"))
    rows = list(table(results))
    write_table(folder / "study.csv", [COLUMNS, *rows])
    write_json(folder / "study.json", results)
    write_page(
        folder / "study.html",
        "study.html",
        results=results,
        figures=figures_by_name,
        rows=rows,
        log=log.lines,
    )
