"""The attacker who makes a number of whole edits. See docs/reference/mathematics.md."""
