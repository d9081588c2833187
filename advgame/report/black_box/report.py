"""The report on another library's model."""

from dataclasses import replace
from typing import Any

import numpy as np

from advgame.attacks.attack import AttackSuite
from advgame.data.costs import STANDS_FOR
from advgame.data.dataset import Dataset, evenly_spaced
from advgame.data.encoder import Encoder
from advgame.filter.model import Filter
from advgame.filter.record import TrainingRecord
from advgame.filter.threshold import matched_threshold
from advgame.methods.threats.table_budget import TableBudgetThreat
from advgame.methods.threats.threat import ThreatModel
from advgame.report.assessment import RowsByClass
from advgame.report.black_box.classifier import UsersModel, flag_spellings, frame_of, text_columns
from advgame.report.black_box.columns import ColumnSearch
from advgame.report.black_box.frame import Frame, FrameEncoder, FrameRecords
from advgame.report.black_box.member import BlackBox
from advgame.report.report import Report, attack_report

MAX_ATTACKED_ROWS = 1000  # of a class. Each is scored hundreds of times


def black_box_report(
    given: Any,
    data: Dataset,
    threat: ThreatModel,
    features: Encoder,
    budgets: list[int] | None,
    threshold: float | None,
    target_fpr: float,
) -> Report:
    """Attack the `given` model as `threat` says. `features` are the columns and words of `data`."""
    model = UsersModel(given, data.schema, flag_spellings(data))
    caveats = []
    kept = _at_most(data.labels, MAX_ATTACKED_ROWS)
    kept &= _at_most(~data.labels, MAX_ATTACKED_ROWS) | (not threat.adapts_both_classes)
    if not kept.all():
        caveats.append(f"A class that adapts is cut to {MAX_ATTACKED_ROWS:,} rows, spread evenly.")
    stands_for = np.bincount(data.labels) / np.bincount(data.labels[kept])
    data = data.rows(kept)
    data = replace(data, extras=data.extras | {STANDS_FOR: stands_for[data.labels.astype(int)]})
    frame = frame_of(data)
    data = replace(data, records=FrameRecords(**vars(data.records), frame=Frame(frame)))
    if threshold is None:
        threshold = model.own_threshold
    if threshold is None:
        threshold = matched_threshold(model(frame[~data.labels]), target_fpr)
        caveats.append("No threshold was given, so one is chosen on these rows.")

    columns = None
    if isinstance(threat, TableBudgetThreat):
        moves = threat.moves(features, threat.columns, is_clipped=False)
        columns = ColumnSearch(model, frame, moves, features.numbers)
        features = features.with_actions(threat.actions)
    caveats += threat.doubts(features, data)
    encoder = FrameEncoder.of(features, frame, text_columns(data.schema))
    suite = AttackSuite(threat.attacks(encoder).assumed, ())
    member = BlackBox(
        encoder,
        tensors={},
        model=model,
        budgets=suite.budgets(suite.assumed, budgets),
        columns=columns,
        legitimate=frame[~data.labels],
    )
    record = TrainingRecord(assumed=threat.describe(features), target_fpr=target_fpr)
    as_filter = Filter(data.schema, [member], threshold, certificate={}, record=record)
    rows = RowsByClass.of(data)
    report = attack_report(
        as_filter, "Your model", threat, suite, rows, budgets, caveats, title="your model"
    )
    return replace(report, learner=type(given).__name__)


def _at_most(in_class: np.ndarray, count: int) -> np.ndarray:
    """Return a mask that drops all but `count` rows of a class."""
    rows = np.flatnonzero(in_class)
    kept = ~in_class
    kept[evenly_spaced(rows, count)] = True
    return kept
