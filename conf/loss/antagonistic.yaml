_target_: advgame.losses.Antagonistic
