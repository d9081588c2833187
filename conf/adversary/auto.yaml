# Chosen from the data.
reg: auto
