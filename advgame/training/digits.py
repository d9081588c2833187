"""The data of `+experiment=digits`."""

import torch
from lightning import LightningDataModule
from sklearn.datasets import load_digits
from torch.utils.data import DataLoader, TensorDataset, random_split

BRIGHTEST = 16
SHARES = (0.65, 0.1, 0.25)  # for training, validation and the test


class DigitsDataModule(LightningDataModule):
    """scikit-learn's 1,797 handwritten digits, as images of shape (1, 8, 8) between 0 and 1.

    Args:
        batch_size, num_workers: As for a `DataLoader`.
    """

    def __init__(self, batch_size: int = 64, num_workers: int = 0) -> None:
        super().__init__()
        self.batch_size = batch_size
        self.num_workers = num_workers

    def setup(self, stage: str) -> None:
        digits = load_digits()
        images = torch.tensor(digits.images[:, None] / BRIGHTEST, dtype=torch.float32)
        rows = TensorDataset(images, torch.tensor(digits.target))
        parts = random_split(rows, SHARES, torch.Generator().manual_seed(0))
        self.training_rows, self.validation_rows, self.test_rows = parts

    def train_dataloader(self) -> DataLoader:
        return DataLoader(
            self.training_rows, self.batch_size, shuffle=True, num_workers=self.num_workers
        )

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self.validation_rows, self.batch_size, num_workers=self.num_workers)

    def test_dataloader(self) -> DataLoader:
        return DataLoader(self.test_rows, self.batch_size, num_workers=self.num_workers)
