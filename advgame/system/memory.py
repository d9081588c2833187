"""Spares our own processes the memory management that training does not need.

A program that imports advgame keeps its own settings.
"""

import gc
import sys

ALLOCATIONS_PER_COLLECTION = 100_000  # at Python's 700, a fifth of importing torch is collecting
LARGE_BLOCK_BYTES = 32_000_000  # just within what glibc adapts to

_n_frozen_modules = 0


def configure_gc() -> None:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    # Once it has freed a large block, glibc reuses smaller ones, and stops mapping each anew.
    bytes(LARGE_BLOCK_BYTES)


def freeze_new_imports() -> None:
    """Hide the libraries from the collector, which walks them after each task and at the exit."""
    global _n_frozen_modules
    if len(sys.modules) > _n_frozen_modules:
        _n_frozen_modules = len(sys.modules)
        gc.freeze()
