"""The sections of benchmark.py. Each has a function `run(options)`."""
