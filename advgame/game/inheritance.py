"""Whether a module still behaves as the class that it inherits from."""

from collections.abc import Collection
from functools import cache
from types import FunctionType

from torch import nn

# The parts of `nn.Module` through which a module is called, and its parameters are found.
MODULE_METHODS = frozenset({"__call__", "forward", "parameters", "named_parameters"})


def is_unmodified(module: nn.Module, base: type, except_for: Collection[str] = ()) -> bool:
    """Whether `module` is a `base` in which no method has been replaced, but the named ones.

    An oracle is a proof about one class. It must not pass to a subclass that changes the cost or
    the action space, so every method counts, and so do hooks and patches on the instance.
    """
    if not isinstance(module, base) or module._forward_hooks or module._forward_pre_hooks:
        return False
    subclasses = [cls for cls in type(module).__mro__ if cls not in base.__mro__]
    defined = {name for namespace in (module, *subclasses) for name in vars(namespace)}
    return defined.isdisjoint(_methods(base).difference(except_for))


def is_users(module: nn.Module, method: str) -> bool:
    """Whether a method comes from a class of the user's, or from a patch on the instance."""
    owner = next(each for each in (module, *type(module).__mro__) if method in vars(each))
    return owner is module or not owner.__module__.startswith("advgame.")


def clashing_names(module: nn.Module, base: type) -> list[str]:
    """Return the layers and values of `module` that are named like a method of `base`."""
    layers = {name for name, _ in module.named_children()}
    values = {name for name, value in vars(module).items() if not callable(value)}
    return sorted((layers | values) & _methods(base))


@cache
def _methods(base: type) -> frozenset[str]:
    names = {
        name
        for cls in base.__mro__
        if cls not in nn.Module.__mro__
        for name, member in vars(cls).items()
        if isinstance(member, FunctionType | property) and name != "__init__"
    }
    return MODULE_METHODS | names
