"""Compiling needs no folder to write to."""

from advgame.system.compiled import compiled


def test_a_function_that_cannot_be_cached_is_compiled_all_the_same():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # without a file, it has no place for a cache
    double = compiled(namespace["double"])
    assert double(21) == 42
    assert double.signatures
