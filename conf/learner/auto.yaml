# Trees for a table, unless a setting asks for the linear learner. That one for other data.
reg: auto
lower: null
