_target_: advgame.BoxAdversary
reg: auto
lower: null
upper: null
