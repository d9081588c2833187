"""A Lightning module whose `state_dict` has both players, although only one is a submodule."""

from typing import Any

from lightning import LightningModule
from torch import nn

PREFIX = "adversary."


class TwoPlayerModule(LightningModule):
    """The adversary is no submodule, so that neither DDP nor an optimizer sees it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_add_adversary)
        self.register_load_state_dict_pre_hook(_load_adversary)

    def stored_adversary(self) -> nn.Module | None:
        """Return the adversary, if the `state_dict` is to have it."""
        return None

    def put_adversary_(self, checkpoint: dict[str, Any], state: dict[str, Any] | None) -> None:
        """Replace the adversary's part of a checkpoint's `state_dict`."""
        own = {PREFIX + name: value for name, value in (state or {}).items()}
        checkpoint["state_dict"] = learners_part(checkpoint["state_dict"]) | own

    def keep_adversary_(self, checkpoint: dict[str, Any]) -> None:
        """Let the loading of a checkpoint's `state_dict` leave the adversary as it is now."""
        adversary = self.stored_adversary()
        self.put_adversary_(checkpoint, None if adversary is None else adversary.state_dict())


def learners_part(state: dict[str, Any]) -> dict[str, Any]:
    """Return a `state_dict` without the adversary."""
    part = type(state)((name, each) for name, each in state.items() if not name.startswith(PREFIX))
    if hasattr(state, "_metadata"):  # the layers' versions
        part._metadata = state._metadata  # type: ignore[attr-defined]
    return part


def _add_adversary(module: TwoPlayerModule, state: dict[str, Any], prefix: str, _: Any) -> None:
    adversary = module.stored_adversary()
    if adversary is not None:
        adversary.state_dict(destination=state, prefix=prefix + PREFIX)


def _load_adversary(
    module: TwoPlayerModule,
    state: dict[str, Any],
    prefix: str,
    metadata: Any,
    is_strict: bool,
    missing: list[str],
    unexpected: list[str],
    errors: list[str],
) -> None:
    adversary = module.stored_adversary()
    if adversary is None:
        return
    prefix += PREFIX
    names = [name for name in state if name.startswith(prefix)]
    own = {name.removeprefix(prefix): state.pop(name) for name in names}
    outcome = adversary.load_state_dict(own, strict=False)
    missing += [prefix + name for name in outcome.missing_keys]
    unexpected += [prefix + name for name in outcome.unexpected_keys]
