"""The fits to a run's folds. Each is made once, for tuning and for calibration alike."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from safetensors import SafetensorError

from advgame.errors import InputError
from advgame.filter.members.scorer import Scorer
from advgame.filter.packing import Packer, file_content, read_file, unpacked_member
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Problem
from advgame.system.files import checksum, write_bytes
from advgame.system.workers import Workers


@dataclass(frozen=True)
class FitStore:
    """One method's fits, by its settings and by the names of the rows.

    Attributes:
        workers: They make the fits that are missing.
        folder: Where fits are kept too, so that a run that is stopped loses none.
        digest: Of the run's data and settings. A file with another is not used.
    """

    workers: Workers = field(default_factory=Workers)
    folder: Path | None = None
    digest: str = ""
    _fits: dict[str, Fit] = field(default_factory=dict)

    def get(
        self,
        method: Method,
        problems: Sequence[Problem],
        starts: Sequence[Scorer | None] | None = None,
        title: str | None = None,
    ) -> list[Fit]:
        """Return a fit to each problem. Those that are new begin from their `starts`."""
        starts = starts or [None] * len(problems)
        missing = [
            (method, problem, start)
            for problem, start in zip(problems, starts, strict=True)
            if not self.has(method, problem)
        ]
        fits = self.workers.map_reversed(_fit, missing, title)
        for (_, problem, _), fit in zip(missing, fits, strict=True):
            self.keep(method, problem, fit)
        return [self._fits[self._key(method, problem)] for problem in problems]

    def has(self, method: Method, problem: Problem) -> bool:
        """Whether the fit is there. Ranks that share the rows go by what the first one has."""
        key = self._key(method, problem)
        fit = self._fits.get(key) or self._read(key, method, problem)
        fit = problem.shard.ranks.gathered(fit)[0]
        if fit is not None:
            self._fits[key] = fit
        return fit is not None

    def keep(self, method: Method, problem: Problem, fit: Fit) -> None:
        key = self._key(method, problem)
        # A worker has sent back a copy of the encoder.
        self._fits[key] = Fit([replace(each, encoder=problem.encoder) for each in fit.members])
        if self.folder is not None:
            packer = Packer()
            content = file_content({"members": packer.members(fit.members)}, packer.tensors)
            write_bytes(self.folder / f"{key}.safetensors", content)

    def _key(self, method: Method, problem: Problem) -> str:
        return checksum([self.digest, method.identity(), problem.name])

    def _read(self, key: str, method: Method, problem: Problem) -> Fit | None:
        """A file only saves time, so one that is damaged counts as missing."""
        if self.folder is None:
            return None
        with suppress(OSError, SafetensorError, InputError):
            description, tensors, _ = read_file(self.folder / f"{key}.safetensors")
            members = [
                unpacked_member(each, tensors, problem.encoder) for each in description["members"]
            ]
            for member in members:
                member.attach(method.users_learner(problem))
            return Fit(members)
        return None


def _fit(method: Method, problem: Problem, start: Scorer | None) -> Fit:
    """Leave out the result, since the adversary's strategy in it is as large as the rows."""
    return Fit(method.fit(problem, start).members)
