"""The solver of the budget game. docs/solvers.md explains its parts."""
