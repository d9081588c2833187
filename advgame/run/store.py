"""The fits to a run's folds. Each is made once, for tuning and for calibration alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from advgame.errors import InputError
from advgame.filter.members.scorer import Scorer
from advgame.filter.packing import Packer, file_content, read_file, unpacked_member
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Problem
from advgame.system.files import checksum, write_bytes
from advgame.system.progress import progress
from advgame.system.threads import Threads, leave_if_stopped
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
    _begun: dict[str, Callable[[], Fit]] = field(default_factory=dict)

    def get(
        self,
        method: Method,
        problems: Sequence[Problem],
        starts: Sequence[Scorer | None] | None = None,
        title: str | None = None,
    ) -> list[Fit]:
        """Return a fit to each problem. Those that are new begin from their `starts`."""
        self._begin(method, problems, starts)
        largest_first = [each for each in problems[::-1] if self._key(method, each) in self._begun]
        n_fits = len(largest_first)
        for problem in progress(largest_first, title, "fits", n_fits) if title else largest_first:
            self.keep(method, problem, self._begun.pop(self._key(method, problem))())
        return [self._fits[self._key(method, problem)] for problem in problems]

    def _begin(
        self,
        method: Method,
        problems: Sequence[Problem],
        starts: Sequence[Scorer | None] | None,
    ) -> None:
        """Hand the missing fits to the workers, the largest first. `get` waits for them."""
        starts = starts or [None] * len(problems)
        missing = [
            (method, problem, start)
            for problem, start in zip(problems[::-1], starts[::-1], strict=True)
            if self._key(method, problem) not in self._begun and not self.has(method, problem)
        ]
        results = _InOrder(self.workers.map(_fit, missing))
        for place, (_, problem, _) in enumerate(missing):
            self._begun[self._key(method, problem)] = partial(results.at, place)

    def prefetch(self, method: Method, problems: Sequence[Problem]) -> None:
        """Begin fits that will be needed later, if threads can make them meanwhile."""
        if isinstance(self.workers, Threads):
            self._begin(method, problems, None)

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


@dataclass
class _InOrder:
    """Results that arrive in order, and may be asked for in any."""

    arriving: Iterator[Fit]
    arrived: list[Fit] = field(default_factory=list)

    def at(self, place: int) -> Fit:
        while len(self.arrived) <= place:
            self.arrived.append(next(self.arriving))
        return self.arrived[place]


def _fit(method: Method, problem: Problem, start: Scorer | None) -> Fit:
    """Leave out the result, since the adversary's strategy in it is as large as the rows."""
    leave_if_stopped()
    return Fit(method.fit(problem, start).members)
