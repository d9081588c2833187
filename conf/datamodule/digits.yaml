_target_: advgame.DigitsDataModule
