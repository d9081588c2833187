_target_: advgame.losses.SquaredHinge
