"""How loops are compiled: once for each installation, and so that threads can run them at once."""

from numba import njit

compiled = njit(cache=True, nogil=True)
