"""HTML as a mail client renders it: its text, its links, and what of them is hidden."""
