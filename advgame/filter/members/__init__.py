"""The kinds of member that a filter may have. `registry` lists them."""
