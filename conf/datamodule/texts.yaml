_target_: advgame.TextDataModule
model: ${learner.model}
max_tokens: ${learner.max_tokens}
