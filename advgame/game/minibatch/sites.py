"""The places at which an adversary can act on a batch: an input, or the output of a layer."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import torch
from torch import Tensor, nn

from advgame.data.options import shortened
from advgame.errors import InputError
from advgame.game.linalg.matrix import Matrix
from advgame.game.players.inner_rows import Site, is_group

MASK_KEYS = ("attention_mask", "mask")


def find_site(learner: nn.Module, inputs: Any, name: str | None) -> Site:
    """Return the entry or the layer called `name`, and by default the one input that can move."""
    if name is None:
        return InputSite(_only_movable_entry(inputs) if isinstance(inputs, Mapping) else None)
    if isinstance(inputs, Mapping) and name in inputs:
        return InputSite(name)
    return LayerSite(name, _find_layer(learner, name))


@dataclass(frozen=True)
class InputSite:
    """The learner's input, or its entry `key`."""

    key: str | None

    def read(self, learner: nn.Module, inputs: Any) -> Tensor:
        values = inputs if self.key is None else inputs[self.key]
        if not _is_movable(values):
            raise InputError(f"the adversary cannot move {self.key}, which holds no real numbers")
        return values

    def run(self, learner: nn.Module, inputs: Any, change: Tensor) -> Any:
        if self.key is None:
            return learner(inputs + change)
        return learner(inputs | {self.key: inputs[self.key] + change})


class _LayerReached(Exception):
    """Ends a forward pass whose rest is not needed."""


@dataclass(frozen=True)
class LayerSite:
    """The output of a layer, or the first part of it if that is a tuple."""

    name: str
    layer: nn.Module

    def read(self, learner: nn.Module, inputs: Any) -> Tensor:
        outputs = []

        def keep(output: Tensor) -> Tensor:
            outputs.append(output)
            raise _LayerReached

        with suppress(_LayerReached):
            self._call(learner, inputs.operand if isinstance(inputs, Matrix) else inputs, keep)
        return outputs[0]

    def run(self, learner: nn.Module, inputs: Any, change: Tensor) -> Any:
        wants_gradients = torch.is_grad_enabled()

        def add_change(output: Tensor) -> Tensor:
            if wants_gradients and _is_checkpointed():
                raise InputError(
                    f"the layer {self.name} runs without gradients, or under gradient "
                    "checkpointing, which would lose the change: name a layer outside that block"
                )
            return output + change.to(output.dtype)

        return self._call(learner, inputs, add_change)

    def _call(self, learner: nn.Module, inputs: Any, edit: Callable[[Tensor], Tensor]) -> Any:
        n_calls = 0

        def hook(layer: nn.Module, arguments: Any, output: Any) -> Any:
            nonlocal n_calls
            n_calls += 1
            first, *rest = output if isinstance(output, tuple) else [output]
            if not _is_movable(first):
                raise InputError(f"the layer {self.name} returns no tensor of real numbers")
            if n_calls > 1:
                raise InputError(f"the learner calls {self.name} twice: name a layer around it")
            return (edit(first), *rest) if isinstance(output, tuple) else edit(first)

        with self.layer.register_forward_hook(hook):
            output = learner(inputs)
        if n_calls == 0:
            raise InputError(f"the learner never calls the layer {self.name}")
        return output


def _is_checkpointed() -> bool:
    """One kind of checkpoint turns gradients off, and the other hooks into saved tensors."""
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks("checkpointed"):
            return not torch.is_grad_enabled()
    except RuntimeError:
        return True


def real_tokens(learner: nn.Module, inputs: Any) -> Tensor | None:
    """Return a mask that is false on padding, if the batch or the embeddings say where that is."""
    if isinstance(inputs, Mapping):
        for key in MASK_KEYS:
            if inputs.get(key) is not None:
                return inputs[key] != 0
        inputs = inputs.get("input_ids")
    elif is_group(inputs):
        inputs = inputs[0]
    if not isinstance(inputs, Tensor) or inputs.is_floating_point():
        return None
    for layer in learner.modules():
        if isinstance(layer, nn.Embedding) and layer.padding_idx is not None:
            return inputs != layer.padding_idx
    return None


def _is_movable(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point() and value.ndim > 0


def _only_movable_entry(inputs: Mapping[str, Any]) -> str:
    keys = [key for key, value in inputs.items() if _is_movable(value) and key not in MASK_KEYS]
    if len(keys) > 1:
        raise InputError(f"name one of {', '.join(keys)} as the adversary's layer")
    if not keys:
        raise InputError(
            f"the adversary can move none of {', '.join(inputs)}: for token ids, name the "
            "embeddings as its layer"
        )
    return keys[0]


def _find_layer(learner: nn.Module, name: str) -> nn.Module:
    """The start of a layer's path may be left out, as long as one layer is meant."""
    layers = {path: layer for path, layer in learner.named_modules() if path}
    for path in (name, f"net.{name}"):
        if path in layers:
            return layers[path]
    matches = [path for path in layers if path.endswith(f".{name}")]
    if len(matches) == 1:
        return layers[matches[0]]
    if matches:
        raise InputError(f"the layer {name} could be {shortened(matches)}: give its whole path")
    likely = get_close_matches(str(name), layers, cutoff=0.4) or list(layers)
    raise InputError(f"the learner has no layer {name}. Try {shortened(likely)}")
