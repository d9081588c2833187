"""The keys that a config may have, and their types."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from advgame.data.costs import Costs
from advgame.data.options import DataOptions
from advgame.data.preprocessing import Preprocessing
from advgame.errors import InputError
from advgame.game.minibatch.evaluation import EvaluationAttack
from advgame.system.workers import check_jobs

T = TypeVar("T")

DEFAULT_TARGET_FPR = 0.01
MAX_SEED = 2**63 - 1
DEFAULT_OPTIMIZER = {"_target_": "torch.optim.Adam", "lr": 0.01}
MIN_TUNING_ROWS = 20
TUNING_ROWS_PER_CLASS = 5_000
PRICED_WORDS = "priced"  # as `adversary.words`: `auto` among the priced attackers alone
EXPERIMENT_HINT = ': an experiment\'s file must begin with the line "# @package _global_"'
ALL_ROWS = "all"  # as a batch size
ALL_BASELINES = "all"
MEMBER_LIMITS = {"plain_share": 1, "length_power": 1, "attack_scale": 100}
RESUME_KEYS = ("resume", "output_dir", "max_steps", "jobs", "trainer")  # may change on resuming


@dataclass
class TuningConfig:
    objective: str
    budgets: list[int] | None
    rows_per_class: int = TUNING_ROWS_PER_CLASS


@dataclass
class Config:
    """The settings of a run. `conf/train.yaml` holds the defaults.

    The players' and the trainer's keys are checked against their classes' signatures.
    """

    learner: dict[str, Any]
    adversary: dict[str, Any]
    costs: Costs
    game: str
    solver: str
    tol: float | None
    max_steps: int | None
    handover: bool
    output_dir: str | None
    resume: bool
    seed: int
    trainer: dict[str, Any]
    tune: Any
    tuning: TuningConfig
    target_fpr: float
    data: DataOptions
    threshold: float | None = None
    plain_share: Any = None
    length_power: Any = "auto"
    attack_scale: Any = "auto"
    baselines: Any = True
    batch_size: Any = "auto"
    num_workers: int = 0
    jobs: int = -1
    attack_steps: int = 7
    evaluation: EvaluationAttack = field(default_factory=EvaluationAttack)
    optimizer: dict[str, Any] = field(default_factory=DEFAULT_OPTIMIZER.copy)
    scheduler: dict[str, Any] | None = None
    datamodule: dict[str, Any] | None = None
    preprocessing: Preprocessing = field(default_factory=Preprocessing)

    def __post_init__(self) -> None:
        if self.tune != "auto" and not isinstance(self.tune, bool):
            raise InputError(f"tune must be true, false or auto, not {self.tune!r}")
        if self.baselines != ALL_BASELINES and not isinstance(self.baselines, bool):
            raise InputError(f"baselines must be true, false or all, not {self.baselines!r}")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"threshold must be a finite number, not {self.threshold}")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed must lie between 0 and {MAX_SEED}, not {self.seed}")
        is_count = type(self.batch_size) is int and self.batch_size > 0
        if not is_count and self.batch_size not in ("auto", ALL_ROWS):
            raise InputError(
                f"batch_size must be auto, all or a number above 0, not {self.batch_size!r}"
            )
        for name, limit in MEMBER_LIMITS.items():
            value = getattr(self, name)
            is_in_range = type(value) in (int, float) and 0 <= value < limit
            if not (is_in_range or value == "auto" or (name, value) == ("plain_share", None)):
                raise InputError(
                    f"{name} must be auto, or a number from 0 to below {limit}, not {value!r}"
                )
        check_jobs(self.jobs)
        if self.tuning.rows_per_class < MIN_TUNING_ROWS:
            raise InputError(f"tuning.rows_per_class must be {MIN_TUNING_ROWS} or more")
        if self.num_workers < 0:
            raise InputError(f"num_workers must be 0 or more, not {self.num_workers}")
        if self.batch_size == ALL_ROWS and self.minibatch_setting is not None:
            raise InputError(f"{self.minibatch_setting} is for minibatches, and batch_size is all")

    @property
    def minibatch_setting(self) -> str | None:
        """Name a setting that asks for minibatches, if there is one."""
        is_set = {
            "datamodule": self.datamodule is not None,
            "batch_size": isinstance(self.batch_size, int),
            "optimizer": self.optimizer != DEFAULT_OPTIMIZER,
            "scheduler": self.scheduler is not None,
            "num_workers": self.num_workers > 0,
        }
        return next((name for name, holds in is_set.items() if holds), None)


def fixed_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return those of a config's settings that make a run the one it is. Paths are none."""
    fixed = {key: value for key, value in settings.items() if key not in RESUME_KEYS}
    data = {key: value for key, value in fixed["data"].items() if key not in ("path", "test_path")}
    return fixed | {"data": data}


def validate(config: DictConfig, schema: type[T]) -> T:
    """Return `config` as an instance of `schema`. Hydra alone lets `+typo=1` pass."""
    try:
        return cast(T, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), config)))
    except ConfigKeyError as error:
        hint = EXPERIMENT_HINT if error.full_key == "experiment" else ""
        raise InputError(f"unknown config key {error.full_key!r}{hint}") from error
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
