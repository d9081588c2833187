"""The attacker who makes a number of whole edits. See docs/mathematics.md."""
