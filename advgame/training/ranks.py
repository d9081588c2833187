"""What the processes of a full-batch fit exchange."""

from typing import Any

import torch
from torch import Tensor, distributed

from advgame.players.adversary import Adversary

Tensors = dict[str, Tensor]


def all_reduce(partial: Tensor) -> Tensor:
    """The `Reduce` of Lightning's process group."""
    total = partial.detach().clone()
    try:
        distributed.all_reduce(total)
    except RuntimeError as error:
        raise ConnectionError("another process of the run has ended: resume the run") from error
    return total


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
    return run_state["solver"].get("rows", {})


def _with_row_tables(run_state: dict[str, Any], tables: Tensors) -> dict[str, Any]:
    if "rows" not in run_state["solver"]:
        return run_state
    return run_state | {"solver": run_state["solver"] | {"rows": tables}}
