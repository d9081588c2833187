_target_: advgame.losses.Trades
beta: 6.0
