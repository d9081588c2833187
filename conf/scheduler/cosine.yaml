# T_max is the number of epochs, unless you give it.
_target_: torch.optim.lr_scheduler.CosineAnnealingLR
