_target_: advgame.RuleAdversary
reg: auto
words: insert
share: 1.0
protected: []
prices: {}
columns: {}
