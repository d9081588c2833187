_target_: advgame.RuleAdversary
reg: auto
words: edit
share: 1.0
protected: []
prices: {}
columns: {}
