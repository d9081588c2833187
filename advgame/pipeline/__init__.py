"""The stages of a run: prepare, tune, fit, calibrate, report. Each returns a frozen result."""
