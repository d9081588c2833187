"""Shortens the start of our own processes that score, where imports take most of the time."""

import os
import sys

import lazy_loader

from advgame.system.memory import configure_gc

# SciPy asks NumPy for all of its names, which would load these.
UNUSED_NUMPY_MODULES = ("f2py", "fft", "ma", "polynomial", "testing")


def start_quickly() -> None:
    """Set up a new process that is to read and score. One that has loaded SciPy is left alone."""
    if "scipy" in sys.modules:
        return
    configure_gc()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import numpy as np

    for name in UNUSED_NUMPY_MODULES:
        setattr(np, name, lazy_loader.load(f"numpy.{name}", suppress_warning=True))
