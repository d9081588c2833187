_target_: advgame.ScaleAdversary
reg: auto
radius: 0.5
