"""Lets a game compute in float64, while its players keep the number types that they came with."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor, nn


class Precision:
    """Switches the parameters and buffers of a `module` between their own types and float64."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._own_types: dict[str, torch.dtype] | None = None  # of those that are widened now

    @contextmanager
    def widened(self) -> Iterator[None]:
        """Use float64 within a `with` block. Such blocks may nest."""
        if self._own_types is not None:
            yield
            return
        self._own_types = {
            name: tensor.dtype
            for name, tensor in self._tensors()
            if tensor.is_floating_point() and tensor.dtype != torch.float64
        }
        self._convert_(dict.fromkeys(self._own_types, torch.float64))
        try:
            yield
        finally:
            self._convert_(self._own_types)
            self._own_types = None

    @property
    def is_narrower(self) -> bool:
        """Within that block, whether any tensor's own type has fewer digits."""
        return bool(self._own_types)

    def round_(self) -> None:
        """Within that block, round as its end will."""
        assert self._own_types is not None
        self._convert_(self._own_types)
        self._convert_(dict.fromkeys(self._own_types, torch.float64))

    def _convert_(self, types: dict[str, torch.dtype]) -> None:
        if types:
            for name, tensor in self._tensors():
                if name in types:
                    tensor.data = tensor.data.to(types[name])

    def _tensors(self) -> Iterator[tuple[str, Tensor]]:
        return chain(self._module.named_parameters(), self._module.named_buffers())
