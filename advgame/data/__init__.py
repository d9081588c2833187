"""From files to features. Nothing here imports torch."""
