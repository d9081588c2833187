"""What the processes of a full-batch fit exchange."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from advgame.game.players.adversary import Adversary
from advgame.system.process_group import ProcessGroup

T = TypeVar("T")
Tensors = dict[str, Tensor]
PATIENCE = timedelta(days=7)  # the others wait while the first rank tunes
FAILURE_PATIENCE = timedelta(seconds=3)


class DistributedGroup(ProcessGroup):
    """The processes of Lightning's group. What lies on the CPU is exchanged through gloo."""

    def __init__(self) -> None:
        self.rank = distributed.get_rank()
        self.size = distributed.get_world_size()
        self._cpu_group = distributed.new_group(backend="gloo", timeout=PATIENCE)
        self._failure_group = distributed.new_group(backend="gloo", timeout=PATIENCE)

    def gathered(self, item: T) -> list[T]:
        received: list[Any] = [None] * self.size
        with _while_all_live():
            distributed.all_gather_object(received, item, self._cpu_group)
        return received

    def sum(self, tensor: Tensor) -> Tensor:
        return all_reduce(tensor, self._cpu_group if tensor.is_cpu else None)

    def have_all_failed(self) -> bool:
        try:
            arrival = distributed.barrier(self._failure_group, async_op=True)
            return arrival.wait(FAILURE_PATIENCE)
        except RuntimeError:
            return False


def all_reduce(partial: Tensor, group: Any = None) -> Tensor:
    """The `Reduce` of Lightning's process group."""
    total = partial.detach().clone()
    with _while_all_live():
        distributed.all_reduce(total, group=group)
    return total


@contextmanager
def _while_all_live() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(
            "another process of the run has ended: unless it has said why, resume the run"
        ) from error


def gathered_adversary(adversary: Adversary) -> Tensors:
    """Return the adversary's `state_dict` as a single process would hold it."""
    return adversary.joined(_from_every_process(adversary.state_dict()))


def gathered_run(run_state: dict[str, Any]) -> dict[str, Any]:
    """Return a `Run`'s state as a single process would hold it."""
    shards = _from_every_process(_row_tables(run_state))
    tables = {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}
    return _with_row_tables(run_state, tables)


def sharded_run(run_state: dict[str, Any], rows: Tensor) -> dict[str, Any]:
    """Return the part of a `Run`'s state that belongs to the indexed movable rows."""
    tables = {name: table[rows.cpu()] for name, table in _row_tables(run_state).items()}
    return _with_row_tables(run_state, tables)


def _from_every_process(tensors: Tensors) -> list[Tensors]:
    received: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(received, {name: t.cpu() for name, t in tensors.items()})
    return received


def _row_tables(run_state: dict[str, Any]) -> Tensors:
    return (run_state["solver"] or {}).get("rows", {})


def _with_row_tables(run_state: dict[str, Any], tables: Tensors) -> dict[str, Any]:
    if "rows" not in (run_state["solver"] or {}):
        return run_state
    return run_state | {"solver": run_state["solver"] | {"rows": tables}}
