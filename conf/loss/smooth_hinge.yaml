_target_: advgame.losses.SmoothHinge
