_target_: advgame.BallAdversary
reg: auto
radius: 1.0
