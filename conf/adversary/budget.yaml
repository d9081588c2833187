_target_: advgame.BudgetAdversary
add: null  # tuning.budgets, or else [0, 10, 20, 50]
remove: null  # a fifth of each size that is given, or else [0, 2, 5, 10]
change: null  # columns of a table: tuning.budgets, or else [0, 1, 2, 3]
columns: {}
# actions: a YAML file. `change` then has budgets in its prices
both_classes: false
share: 1.0
protected: []
prices: {}
