"""How rows are read and become features."""

from dataclasses import dataclass

LATEST_TOKENISER = 3


@dataclass
class Preprocessing:
    """The defaults are for new runs. A stored run keeps the values that it was begun with.

    Attributes:
        tokeniser: The version by which text and mail are read.
        bounds_numbers: Heavy tails are compressed, and values are clipped to the attacker's range.
        drops_secrets: Passwords, card numbers and the like become no features.
        drops_figures: Nor do short numbers, unless every text is short.
        discounts_few_words: A nearly empty text scores about as a legitimate one does.
        suits_rare_classes: Bins follow the classes and the tails, and trees see legitimate rows
            with the missing values that an attacker may leave.
        tells_codes: Numbers that seem to be codes are asked about, and 0 and 1 are always a flag.
        reads_partitions: A folder such as `year=2020/` around a Parquet file is a column.
        checks_labels: Doubtful labels are asked about, and ham that copies a spam is left out.
    """

    tokeniser: int = LATEST_TOKENISER
    bounds_numbers: bool = True
    drops_secrets: bool = True
    drops_figures: bool = True
    discounts_few_words: bool = True
    suits_rare_classes: bool = True
    tells_codes: bool = True
    reads_partitions: bool = True
    checks_labels: bool = True
