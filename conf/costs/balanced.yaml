# Both classes count alike for the learner, however many rows each has.
learner: balanced
adversary: uniform
