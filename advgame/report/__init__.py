"""How good a filter is, on clean data and under attack, as figures and as a page."""
