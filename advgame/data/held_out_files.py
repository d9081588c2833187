"""`data.test_path`: test rows from files of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset, Records
from advgame.data.options import DataOptions, RunLog
from advgame.data.preprocessing import Preprocessing
from advgame.data.questions import AmbiguousDataError
from advgame.data.read import read
from advgame.data.sharding import Readers
from advgame.data.split import check_distinct_rows
from advgame.errors import InputError


def read_test_files(
    training: Dataset,
    options: DataOptions,
    log: RunLog,
    preprocessing: Preprocessing,
    readers: Readers,
    keeps_input: bool = False,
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
        test_log = RunLog(left_out=log.left_out, quiet=True)
        test = read(test_options, test_log, training.schema, preprocessing, keeps_input, readers)
    except AmbiguousDataError as ambiguity:  # its answers would apply to the training files too
        raise InputError(f"data.test_path: {ambiguity.questions[0].text}") from ambiguity
    except InputError as error:
        raise InputError(f"data.test_path: {error}") from error
    log.sum_up()
    log.say(f"Training: {training.describe()}")
    log.say(f"Test, from data.test_path: {test.describe()}")

    n_repeats = np.isin(_fingerprints(test.records), _fingerprints(training.records)).sum()
    if n_repeats:
        log.say(
            f"Warning: {n_repeats:,} of the {len(test.whole_labels):,} test rows equal a training "
            "row. If they are copies, the figures are too good"
        )
    return test


def _fingerprints(records: Records) -> np.ndarray:
    """Return a hash of each of all rows."""
    columns = [records.words.keys[:, 1], *records.numbers.values(), *records.categories.values()]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
    return records.shard.whole(hashes.to_numpy())
