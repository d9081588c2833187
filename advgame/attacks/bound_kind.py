"""How sure a figure under attack is."""

from collections.abc import Iterable

EXACT = "exact"
BOUND = "a proven bound"  # the true recall is at least this
HEURISTIC = "a heuristic"  # a better attack may exist


def weakest(bound_kinds: Iterable[str]) -> str:
    """Return the least sure of several, which is that of a figure made of them all."""
    return max(bound_kinds, key=(EXACT, BOUND, HEURISTIC).index, default=EXACT)
