"""From what a `DataLoader` yields to the rows that an adversary can act on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import Matrix
from advgame.game.minibatch.sites import LayerSite, find_site, real_tokens
from advgame.game.players.inner_rows import InnerRows, Site, is_group
from advgame.game.setup import evaluation_mode

LABEL_KEYS = ("labels", "label", "y")


class LoadedBatch(NamedTuple):
    """The learner's inputs, the labels, and the cost factors c+ and c−."""

    x: Any
    y: Any
    learner_costs: Any = None
    adversary_costs: Any = None


def unpacked(batch: Any) -> LoadedBatch:
    """Take a sequence, or a dictionary in which all but the labels are inputs."""
    if isinstance(batch, Mapping):
        for label_key in filter(batch.__contains__, LABEL_KEYS):
            inputs = {key: value for key, value in batch.items() if key != label_key}
            return LoadedBatch(inputs, batch[label_key])
    elif isinstance(batch, Sequence) and 2 <= len(batch) <= 4:
        return LoadedBatch(*batch)
    raise InputError(
        "a batch must be (x, y), (x, y, c+), (x, y, c+, c−), or a dictionary with one of the keys "
        + ", ".join(LABEL_KEYS)
    )


def movable_matrix(x: Any, learner: nn.Module, layer: str | None) -> Matrix:
    """Return what the adversary acts on: the inputs themselves, or what they are at a `layer`."""
    parameter = next(learner.parameters())
    is_computed = isinstance(x, Tensor) and x.requires_grad  # by layers that must train too
    if layer is None and not is_computed and not isinstance(x, Mapping):
        return as_matrix(x, parameter.dtype).to(parameter.device)

    inputs = _like(x, parameter)
    site = find_site(learner, inputs, layer)
    with evaluation_mode(learner):
        at_site = site.read(learner, inputs).detach().to(parameter.dtype)
    if at_site.ndim < 2 or len(at_site) not in _row_counts(inputs):
        raise InputError(
            f"the adversary's {layer or 'input'} has the shape {tuple(at_site.shape)}, and needs a "
            "first dimension for the rows and another for their values"
        )
    values = at_site.flatten(1)
    return InnerRows(
        values=values,
        form=tuple(at_site.shape[1:]),
        original=values,
        is_real=_real_entries(at_site, real_tokens(learner, inputs), site).flatten(1),
        index=torch.arange(len(at_site), device=at_site.device),
        inputs=inputs,
        n_input_rows=len(at_site),
        site=site,
    )


def _like(x: Any, parameter: Tensor) -> Any:
    """Give inputs the learner's device, and real numbers its type. Token ids stay whole."""
    if isinstance(x, Mapping):
        return {key: _like(value, parameter) for key, value in x.items()}
    if is_group(x):
        return [_like(each, parameter) for each in x]
    if sparse.issparse(x) or (isinstance(x, Tensor) and x.layout != torch.strided):
        return as_matrix(x, parameter.dtype).to(parameter.device)
    if isinstance(x, np.ndarray):
        x = torch.tensor(x)
    if not isinstance(x, Tensor):
        return x
    return x.to(parameter.device, parameter.dtype if x.is_floating_point() else x.dtype)


def _row_counts(inputs: Any) -> set[int]:
    if isinstance(inputs, Mapping):
        return set().union(*map(_row_counts, inputs.values()))
    if is_group(inputs):
        return set().union(*map(_row_counts, inputs))
    if isinstance(inputs, list):
        return {len(inputs)}
    return set(getattr(inputs, "shape", ())[:1])


def _real_entries(values: Tensor, tokens: Tensor | None, site: Site) -> Tensor:
    """Spread a mask of tokens over their values. A pooled layer has no tokens left."""
    everything = torch.ones_like(values, dtype=torch.bool)
    if tokens is None or (isinstance(site, LayerSite) and values.ndim == 2):
        return everything
    if values.shape[: tokens.ndim] == tokens.shape:
        return everything & tokens.reshape(tokens.shape + (1,) * (values.ndim - tokens.ndim))
    if isinstance(site, LayerSite):
        raise InputError(
            f"the output of {site.name} has the shape {tuple(values.shape)}, and its padding "
            f"cannot be told from a mask of {tuple(tokens.shape)}: name a layer of rows × tokens × "
            "values"
        )
    return everything  # the mask is another entry's
