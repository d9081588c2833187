_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
patience: 2
