"""The data of `+experiment=text_encoder`: a user's texts or mail, as a model's tokens."""

from dataclasses import replace
from typing import Any

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from advgame.data.dataset import Dataset
from advgame.data.held_out_files import read_test_files
from advgame.data.options import DataOptions, RunLog, shortened
from advgame.data.preprocessing import Preprocessing
from advgame.data.read import read
from advgame.data.sharding import Readers
from advgame.data.split import hold_out
from advgame.errors import InputError
from advgame.game.players.text_encoder import DEFAULT_MAX_TOKENS, DEFAULT_MODEL, Tokens
from advgame.report.black_box.classifier import frame_of, text_columns
from advgame.system.files import checksum

VALIDATION_SHARE = 0.1  # of the training rows

LabelledText = tuple[str, int]


class TextDataModule(LightningDataModule):
    """Reads and splits labelled texts or mail as a filter's run does. Batches are dictionaries.

    Args:
        data: A path, or `DataOptions`.
        model, max_tokens: As for `TextEncoder`.
        batch_size, num_workers: As for a `DataLoader`.
        seed: Draws the test rows, if they have no dates.
    """

    def __init__(
        self,
        data: Any,
        model: str = DEFAULT_MODEL,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        batch_size: int = 32,
        num_workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        options = data if isinstance(data, DataOptions) else DataOptions(data)
        self.training_rows, self.validation_rows, self.test_rows = _split(options, seed)
        self.digest = checksum([self.training_rows, self.validation_rows])
        self.tokens = Tokens(model, max_tokens)
        self.batch_size = batch_size
        self.num_workers = num_workers

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.training_rows, shuffle=True)

    def val_dataloader(self) -> DataLoader:
        return self._loader(sorted(self.validation_rows, key=_length))

    def test_dataloader(self) -> DataLoader:
        return self._loader(sorted(self.test_rows, key=_length))

    def _loader(self, rows: Any, shuffle: bool = False) -> DataLoader:
        return DataLoader(
            rows,
            self.batch_size,
            shuffle=shuffle,
            num_workers=self.num_workers,
            collate_fn=self._batch,
        )

    def _batch(self, rows: list[LabelledText]) -> dict[str, torch.Tensor]:
        texts, labels = zip(*rows, strict=True)
        return self.tokens(texts) | {"labels": torch.tensor(labels)}


def _length(row: LabelledText) -> int:
    """Texts of like length need little padding."""
    return len(row[0])


def _split(options: DataOptions, seed: int) -> list[list[LabelledText]]:
    """Return the rows for training, validation and the test."""
    if options.path is None:
        raise InputError("a text encoder needs texts, and the sample has none: give data.path")
    for key in ("learner_cost", "adversary_cost"):
        if getattr(options, key) is not None:
            raise InputError(f"a text encoder counts all rows alike: leave out data.{key}")
    log = RunLog()
    rows = read(options, log, keeps_input=True)
    if not text_columns(rows.schema):
        raise InputError("a text encoder needs mail, or a column of texts: name it in data.text")
    if other_columns := rows.schema.numbers + rows.schema.categories:
        log.say(f"A text encoder reads only the text, and not {shortened(other_columns)}")
    if options.test_path is None:
        rows, test = map(rows.rows, hold_out(rows, options, seed, log))
    else:
        test = read_test_files(rows, options, log, Preprocessing(), Readers(), keeps_input=True)
    validating = replace(options, test_share=VALIDATION_SHARE, split_date=None)
    training, validation = map(rows.rows, hold_out(rows, validating, seed, RunLog(quiet=True)))
    return [_labelled_texts(part) for part in (training, validation, test)]


def _labelled_texts(rows: Dataset) -> list[LabelledText]:
    texts = frame_of(rows)[text_columns(rows.schema)].itertuples(index=False)
    return list(zip(map("\n".join, texts), rows.labels.astype(int).tolist(), strict=True))
