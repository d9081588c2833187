# Adds words to text, follows `columns` in a table, and rescales other sparse features.
reg: auto
words: auto
