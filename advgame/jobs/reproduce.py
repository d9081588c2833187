"""The paper's study, from its config to its folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, Notes
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out, is_dated
from advgame.errors import InputError
from advgame.files import write_bytes, write_json
from advgame.pages import picture, write_page
from advgame.spreadsheet import write_table
from advgame.study.figures import COLUMNS, figures, table
from advgame.study.protocol import Design, Study
from advgame.training.folder import RUNS
from advgame.training.overrides import configure
from advgame.training.schema import validate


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


def reproduce(*overrides: str) -> dict[str, Any]:
    """Do what `advgame reproduce` does, and return the content of `study.json`."""
    return run_study(configure("reproduce", overrides))


def run_study(composed: DictConfig) -> dict[str, Any]:
    """Run the study that `composed` describes, or go on with it."""
    config, notes = validate(composed, StudyConfig), Notes()
    design = config.short if config.quick else config.full
    if min(design.draws, design.first_draws) < 2 or min(design.size, *design.timed_sizes) < 10:
        raise InputError("a study needs at least 2 draws, of at least 10 rows")
    data = read(config.data, notes)
    pool, test = _pool_and_test(data, config, design, notes)
    folder = _claim(config, design, data)
    if "size" not in data.extras:
        notes.say("The data has no sizes, so the storage experiment is skipped")
    results = Study(pool, test, data, design, config.seed, folder / "tasks", config.jobs).run()
    pictures, rows = figures(results), list(table(results))
    for name, figure in pictures.items():
        write_bytes(folder / f"{name}.png", picture(figure, "png"))
    write_table(folder / "study.csv", [COLUMNS, *rows])
    write_json(folder / "study.json", results)
    write_page(
        folder / "study.html",
        "study.html",
        results=results,
        figures=pictures,
        rows=rows,
        notes=notes.lines,
    )
    return results | {"folder": str(folder)}


def _pool_and_test(
    data: Dataset, config: StudyConfig, design: Design, notes: Notes
) -> tuple[Dataset, Dataset]:
    """Return the oldest rows, and the others in order of arrival."""
    options, timed = config.data, data
    if options.path is None and options.split_date is None:
        options = replace(options, split_date=SPLIT_DATE)
    elif options.split_date is None and not is_dated(data):
        notes.say("The data has no dates, so the order of its rows stands for their arrival")
        timed = replace(data, dates=np.arange(len(data)).astype("datetime64[s]"))
    # A small set gives more than its oldest fifth, or all draws would be nearly the same.
    share = min(options.test_share, max(0.5, 1 - 4 * design.size / len(data)))
    pool, test = hold_out(timed, replace(options, test_share=share), config.seed, Notes(quiet=True))
    parts = data.rows(pool), data.rows(test[np.argsort(timed.dates[test], kind="stable")])
    notes.say(f"Pool: {parts[0].describe()}. Test: {parts[1].describe()}")
    if len(pool) <= design.size:
        key = "short.size" if config.quick else "full.size"
        raise InputError(
            f"the pool has {len(pool)} rows, too few for draws of {design.size}: lower {key}"
        )
    return parts


def _claim(config: StudyConfig, design: Design, data: Dataset) -> Path:
    """Return the folder. By default it is named after the study, so that a rerun finds it."""
    content = data.labels.tobytes() + data.records.words.presence.indices.tobytes()
    content += b"".join(column.tobytes() for column in data.records.numbers.values())
    identity = asdict(design) | {"data": asdict(config.data), "seed": config.seed}
    identity["content"] = hashlib.sha256(content).hexdigest()
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]
    folder = Path(config.output_dir or RUNS / f"study-{name}").expanduser()
    record = folder / "design.json"
    if record.exists() and not (config.resume and json.loads(record.read_bytes()) == identity):
        raise InputError(
            f"{folder} holds an earlier study with other data or settings: give another output_dir"
        )
    write_json(record, identity)
    return folder
