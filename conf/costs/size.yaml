# A message counts for the learner in proportion to its size, as in the paper.
learner: size
adversary: uniform
