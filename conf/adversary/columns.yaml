# Changes only the columns that `columns` names. See docs/reference/attackers.md.
_target_: advgame.RuleAdversary
reg: auto
share: 1.0
columns: {}
