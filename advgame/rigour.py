"""How sure a figure under attack is."""

from collections.abc import Iterable

EXACT = "exact"
BOUND = "a proven bound"  # the true recall is at least this
HEURISTIC = "a heuristic"  # a better attack may exist
BOOSTING = "boosting"  # a run whose steps have this name claims no equilibrium
MINIBATCHES = "minibatches"  # nor does this


def weakest(rigours: Iterable[str]) -> str:
    """Return the least sure of several, which is that of a figure made of them all."""
    return max(rigours, key=(EXACT, BOUND, HEURISTIC).index, default=EXACT)
