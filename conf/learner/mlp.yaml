_target_: advgame.MLPLearner
reg: auto
hidden: 8
