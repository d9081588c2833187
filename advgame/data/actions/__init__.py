"""What an attacker can do to a row of a table, in the user's own units."""
