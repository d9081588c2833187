"""The `advgame` command."""
