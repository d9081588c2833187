_target_: advgame.LinearLearner
reg: auto
