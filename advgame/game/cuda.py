"""What CUDA needs before it can play a game."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Its recurrent layers refuse a backward pass in evaluation mode, which every attack takes."""
    was_enabled = torch.backends.cudnn.enabled
    torch.backends.cudnn.enabled = False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


@contextmanager
def in_a_fixed_order() -> Iterator[None]:
    """Sums by index otherwise round anew on each call, which line searches take for a change."""
    is_forced = torch.are_deterministic_algorithms_enabled()
    if not is_forced:
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        if not is_forced:
            torch.use_deterministic_algorithms(False)
