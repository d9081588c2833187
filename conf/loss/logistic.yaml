_target_: advgame.losses.Logistic
