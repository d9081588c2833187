"""The oracles: best responses with proven error bounds. docs/reference/solvers.md derives them."""
