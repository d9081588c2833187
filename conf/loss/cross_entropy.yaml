_target_: advgame.losses.CrossEntropy
