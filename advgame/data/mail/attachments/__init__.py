"""Reads attached files, with one module for each format."""
