"""From text to the words that a person reads in it. See docs/reference/mail.md."""
