"""The oracles: best responses with proven error bounds. docs/solvers.md derives them."""
