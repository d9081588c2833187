"""What a `--multirun` varies, and the table of its runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode

from advgame.run.overrides import translate
from advgame.system.files import write_json
from advgame.system.spreadsheet import write_table

TABLE = "sweep.csv"
ROW = "sweep.json"  # in each run's folder
LOCK = ".sweep.lock"


@dataclass(frozen=True)
class SweepRun:
    """One run of a sweep, with its values of the `swept` keys."""

    sweep_folder: Path
    folder: Path
    number: int
    swept: dict[str, Any]

    @classmethod
    def current(cls, arguments: Sequence[str]) -> "SweepRun | None":
        """Return the run that Hydra is making of a command's `arguments`, if that is a sweep."""
        hydra = HydraConfig.get()
        if hydra.mode != RunMode.MULTIRUN:
            return None
        typed = [translate(each, sweep=True) for each in arguments if _is_override(each)]
        configured = [f"{key}={value}" for key, value in _sweeper_params(hydra).items()]
        parse = OverridesParser.create().parse_overrides
        keys = {_key(each) for each in parse(typed + configured) if each.is_sweep_override()}
        swept = {_key(each): _value(each) for each in parse(list(hydra.overrides.task))}
        return cls(
            sweep_folder=Path(hydra.sweep.dir),
            folder=Path(hydra.runtime.output_dir),
            number=hydra.job.num,
            swept={key: value for key, value in swept.items() if key in keys},
        )

    @property
    def table(self) -> Path:
        return self.sweep_folder / TABLE

    def record(self, status: str, figures: dict[str, float]) -> None:
        """Store this run's row, and write the table afresh from the rows of all that have ended."""
        row = {"run": self.number, **self.swept, "status": status, **figures}
        with FileLock(self.sweep_folder / LOCK):  # runs may end at the same time
            write_json(self.folder / ROW, row)
            rows = [json.loads(file.read_bytes()) for file in self.sweep_folder.rglob(ROW)]
            rows.sort(key=lambda each: each["run"])
            columns = list(dict.fromkeys(key for each in rows for key in each))
            write_table(self.table, [columns, *(map(each.get, columns) for each in rows)])

    def record_failure(self, status: str) -> None:
        """A run that was refused because its folder is taken leaves that folder's row alone."""
        if not ((self.folder / ROW).exists() and (self.folder / "result.json").exists()):
            self.record(status, {})


def _is_override(argument: str) -> bool:
    return "=" in argument and not argument.startswith("-") and not Path(argument).is_dir()


def _sweeper_params(hydra: Any) -> dict[str, Any]:
    return dict(hydra.sweeper.get("params") or {})


def _key(override: Any) -> str:
    return override.get_key_element().lstrip("+")


def _value(override: Any) -> Any:
    """TensorBoard takes numbers, flags and strings."""
    value = override.value()
    if isinstance(value, bool | int | float):
        return value
    return getattr(value, "text", None) or override.get_value_element_as_str()
