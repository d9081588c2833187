"""Tables: their files, their cells and the roles of their columns."""
