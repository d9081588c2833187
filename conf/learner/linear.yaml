_target_: advgame.LinearLearner
reg: auto
lower: auto  # a tuned floor under the words' weights, if adversary.reg is auto too
