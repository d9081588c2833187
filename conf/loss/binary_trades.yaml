# For a learner with one score a row.
_target_: advgame.losses.Trades
beta: 6.0
clean_loss:
  _target_: advgame.losses.Logistic
