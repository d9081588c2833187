"""What the processes of a full-batch fit exchange."""

from typing import Any

import torch
from torch import Tensor, distributed

from advgame.game.game import Game
from advgame.players.perturbation import PerturbationAdversary


def all_reduce(partial: Tensor) -> Tensor:
    """The `Reduce` of Lightning's process group."""
    total = partial.detach().clone()
    try:
        distributed.all_reduce(total)
    except RuntimeError as error:
        raise ConnectionError("another process of the run has ended: resume the run") from error
    return total


def gather(game: Game, state: dict[str, Any]) -> dict[str, Any]:
    """Return the adversary's and the run's state as a single process would hold them."""
    assert isinstance(game.adversary, PerturbationAdversary)
    parts: list[Any] = [None] * distributed.get_world_size()
    rows = state["run"]["solver"].get("rows", {})
    own = [{name: t.cpu() for name, t in tensors.items()} for tensors in (state["adversary"], rows)]
    distributed.all_gather_object(parts, own)
    adversaries, tables = zip(*parts, strict=True)
    whole = {name: torch.cat([table[name] for table in tables]) for name in rows}
    return {"adversary": game.adversary.joined(adversaries), "run": with_rows(state["run"], whole)}


def with_rows(run: dict[str, Any], tables: dict[str, Tensor]) -> dict[str, Any]:
    """Return a run's state with other tables for the movable rows."""
    return run | {"solver": run["solver"] | {"rows": tables}}
