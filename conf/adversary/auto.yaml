# The budget adversary for text and tables, unless a priced game or the linear learner on a table is
# asked for. It rescales other sparse features.
reg: auto
words: auto
