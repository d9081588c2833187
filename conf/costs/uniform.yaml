learner: uniform
adversary: uniform
