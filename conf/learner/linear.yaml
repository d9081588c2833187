_target_: advgame.LinearLearner
reg: auto
lower: null
