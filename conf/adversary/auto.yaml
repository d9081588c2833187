# The budget adversary for text, unless a priced game is asked for. It follows `columns` in a
# table, and rescales other sparse features.
reg: auto
words: auto
