"""`data.test_path`: test rows from files of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset, Records
from advgame.data.dealing import Readers
from advgame.data.options import DataOptions, Notes
from advgame.data.questions import Unclear
from advgame.data.read import read
from advgame.data.split import check_distinct_rows
from advgame.errors import InputError


def read_test_files(
    training: Dataset, options: DataOptions, notes: Notes, readers: Readers
) -> Dataset:
    """Read the test rows as the `training` rows were read. All of them count."""
    if options.split_date is not None:
        raise InputError("data.test_path takes the place of a split: leave out data.split_date")
    check_distinct_rows(training)
    test_options = DataOptions(
        path=options.test_path,
        labels=options.labels,
        positive=options.positive,
        negative=options.negative,
        text=options.text,
        encoding=options.encoding,
        drop=options.drop,
        decimal=options.decimal,
        day_first=options.day_first,
        sheet=options.sheet,
        first_index=options.first_index,
    )
    if options.labels is not None:
        test_options = replace(test_options, label=options.label, id=options.id)
    try:
        its_notes = Notes(left_out=notes.left_out, quiet=True)
        test = read(test_options, its_notes, training.schema, readers=readers)
    except Unclear as unclear:  # its answers would apply to the training files too
        raise InputError(f"data.test_path: {unclear.questions[0].text}") from unclear
    except InputError as error:
        raise InputError(f"data.test_path: {error}") from error
    notes.sum_up()
    notes.say(f"Training: {training.describe()}")
    notes.say(f"Test, from data.test_path: {test.describe()}")

    n_repeats = np.isin(_fingerprints(test.records), _fingerprints(training.records)).sum()
    if n_repeats:
        notes.say(
            f"Warning: {n_repeats:,} of the {len(test.whole_labels):,} test rows equal a training "
            "row. If they are copies, the figures are too good"
        )
    return test


def _fingerprints(records: Records) -> np.ndarray:
    """Return a hash of each of all rows."""
    columns = [records.words.keys[:, 1], *records.numbers.values(), *records.categories.values()]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
    return records.share.whole(hashes.to_numpy())
