"""The report on another library's model."""

from typing import Any

import numpy as np
import pandas as pd

from advgame.attacks.attack import Attack, AttackSuite, size_of
from advgame.attacks.columns import ChangeColumns
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.evaluation.assessment import AttackedScores, assess_scores
from advgame.evaluation.examples import N_EXAMPLES, Example
from advgame.evaluation.foreign.columns import ColumnSearch
from advgame.evaluation.foreign.model import ForeignModel, frame_of, text_columns
from advgame.evaluation.foreign.words import WordSearch
from advgame.evaluation.report import Report
from advgame.evaluation.threshold import matched_threshold
from advgame.evaluation.verdict import OURS, AttackSummary, Comparison, contests, verdict
from advgame.rigour import EXACT, HEURISTIC
from advgame.threats.table_budget import TableBudgetThreat
from advgame.threats.threat import ThreatModel

TITLE = "your model"
MAX_ATTACKED_ROWS = 1000  # of a class. Each is scored hundreds of times


def foreign_report(
    model: ForeignModel,
    data: Dataset,
    threat: ThreatModel,
    encoder: Encoder,
    budgets: list[int] | None,
    threshold: float | None,
    target_fpr: float,
) -> Report:
    """Attack `model` as `threat` says. The `encoder` describes the columns and words of `data`."""
    caveats = []
    kept = _at_most(data.labels, MAX_ATTACKED_ROWS)
    kept &= _at_most(~data.labels, MAX_ATTACKED_ROWS) | (not threat.adapts_both_classes)
    if not kept.all():
        caveats.append(f"A class that adapts is cut to {MAX_ATTACKED_ROWS:,} rows, spread evenly.")
        data = data.rows(kept)
    frame = frame_of(data)
    y = data.labels
    scores = model(frame)
    if not np.isfinite(scores).all():
        raise InputError(f"the model's score for {data.ids[~np.isfinite(scores)][0]} is not finite")
    if threshold is None:
        threshold = model.own_threshold
    if threshold is None:
        threshold = matched_threshold(scores[~y], target_fpr)
        caveats.append("No threshold was given, so the saved one is chosen on these rows.")

    attack = threat.attacks(encoder).assumed
    suite = AttackSuite(attack, ())
    budgets = suite.budgets(attack, budgets)
    search = _Search(model, frame, threat, encoder, attack, budgets)
    positives = search.attacked(frame[y], frame[~y], sign=1)
    legitimate = [frame[~y]]
    if threat.adapts_both_classes:
        legitimate = search.attacked(frame[~y], frame[y], sign=-1)
    attacked = AttackedScores(
        positives=np.minimum.accumulate(list(map(model, positives))),
        legitimate=np.stack(list(map(model, legitimate))),
        rigours=[HEURISTIC if budget else EXACT for budget in budgets],
    )
    models = {
        OURS: assess_scores(TITLE, data, scores, {attack.name: attacked}, threshold, target_fpr)
    }
    summary = AttackSummary(attack.title, list(map(size_of, budgets)), False, HEURISTIC)
    comparison = Comparison(suite, {attack.name: summary}, models, target_fpr)
    mildest = min(1, len(budgets) - 1)
    examples = [
        Example(
            id=str(data.ids[y][place]),
            score=float(attacked.positives[0, place]),
            attacked=float(attacked.positives[mildest, place]),
            changes=_changes(positives[0].iloc[place], positives[mildest].iloc[place], model),
        )
        for place in np.unique(np.linspace(0, y.sum() - 1, N_EXAMPLES).astype(int))
    ]
    return Report(
        verdict=verdict(comparison)[:1],
        contests=contests(comparison),
        data=data.describe(),
        caveats=caveats,
        target_fpr=target_fpr,
        attack=attack.name,
        attacks=comparison.attacks,
        models=models,
        certificate={},
        learner=type(model.model).__name__,
        attacker=threat.describe(encoder),
        strongest=None,
        examples=examples,
        disguises=None,
        per_message=None,
    )


class _Search:
    """Runs the parts of an attack on rows, through the model's scores."""

    def __init__(
        self,
        model: ForeignModel,
        frame: pd.DataFrame,
        threat: ThreatModel,
        encoder: Encoder,
        attack: Attack,
        budgets: list[int],
    ) -> None:
        self.model = model
        self.parts = [attack.parts_at(budget) for budget in budgets]
        self.columns = None
        if isinstance(threat, TableBudgetThreat):
            moves = threat.moves(encoder, threat.columns, is_clipped=False)
            self.columns = ColumnSearch(model, frame, moves, encoder.numbers)

    def attacked(self, rows: pd.DataFrame, others: pd.DataFrame, sign: int) -> list[pd.DataFrame]:
        """Return the rows at each budget. `others` are those of the other class."""
        frames = [rows] * len(self.parts)
        if self.columns is not None:
            counts = [
                count
                for parts in self.parts
                for part, count in parts
                if isinstance(part, ChangeColumns)
            ]
            frames = self.columns.attacked(rows, counts, sign)
        edits = [
            edits
            for parts in self.parts
            for part, size in parts
            if (edits := part.word_edits(size))
        ]
        if not edits:
            return frames
        names = text_columns(self.model.schema)
        longest = max(names, key=lambda name: rows[name].str.len().sum())
        words = WordSearch(self.model, rows, others, longest)
        return [
            words.attacked(frame, size.add, size.remove)
            for frame, size in zip(frames, edits, strict=True)
        ]


def _at_most(in_class: np.ndarray, count: int) -> np.ndarray:
    """Return a mask that drops all but `count` rows of a class."""
    rows = np.flatnonzero(in_class)
    kept = ~in_class
    kept[rows[np.linspace(0, len(rows) - 1, count).astype(int)]] = True
    return kept


def _changes(before: pd.Series, after: pd.Series, model: ForeignModel) -> list[str]:
    changes = []
    for name in before.compare(after).index:
        if name in text_columns(model.schema):
            old, new = (dict.fromkeys(row[name].split()) for row in (before, after))
            changes += [f"+{word}" for word in new if word not in old]
            changes += [f"−{word}" for word in old if word not in new]
        else:
            changes.append(f"{name}: {_shown(before[name])} → {_shown(after[name])}")
    return changes


def _shown(value: Any) -> str:
    return "a gap" if pd.isna(value) else str(value)
