"""A trained filter."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from advgame.data.corrections.campaigns import KnownCampaigns
from advgame.data.corrections.correction import Correction
from advgame.data.dataset import Records, Schema
from advgame.data.encoder import EncodedRows, Encoder
from advgame.data.tokenisers import TOKENISERS
from advgame.filter import guarantee
from advgame.filter.drift import warn_of_drift
from advgame.filter.members.member import Member, Reasons
from advgame.filter.members.scorer import Scorer
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.record import TrainingRecord
from advgame.filter.rows import read_rows

# In place of a member: a reported spam's campaign, and a message that was reported as ham.
CAMPAIGN = "campaign"
CORRECTION = "correction"


@dataclass(frozen=True)
class Explanation:
    """Why a row has its score.

    Attributes:
        member: The kind of the member that scores it highest.
        reasons: The features that weigh the most there.
        rest: What all else adds, so that it and the reasons sum to the score.
        passage: The known words of the passage, if that member scores one.
    """

    member: str
    reasons: Reasons
    rest: float
    passage: str | None


@dataclass
class Filter:
    """Scores new rows by the highest of its members, and flags those above `threshold`.

    Rows are given as the training data was:

    - text and mail: a list of strings, or of raw messages as bytes;
    - tables: a data frame or a list of dictionaries, in the user's own units. An array does
      too, if all columns are numbers or the table had no header;
    - svmlight: a matrix, whose first column is the training file's first.

    A row that cannot be read is an error. `advgame.score_rows` scores the others all the same.

    Attributes:
        schema: Where the inputs come from, and how they are read.
        members: The trained models. The first one's units are those of the filter's scores.
        threshold: A row that scores higher is flagged.
        certificate: The fields of the fit's `Certificate`.
        record: The game's settings, the attacker that it assumed, and `target_fpr`.
        operating_points: What `at_fpr` chooses from.
        campaigns: What users have reported to the run's folder, which overrules the members.
    """

    schema: Schema
    members: list[Member]
    threshold: float
    certificate: dict[str, Any]
    record: TrainingRecord
    operating_points: OperatingPoints = field(default_factory=OperatingPoints)
    campaigns: KnownCampaigns | None = field(default=None, compare=False)

    @property
    def scorer(self) -> Scorer:
        """The first member, which is the trained learner as a function of `features`."""
        return cast(Scorer, self.members[0])

    @property
    def encoder(self) -> Encoder:
        """What turns rows into the first member's features."""
        return self.members[0].encoder

    @property
    def has_own_threshold(self) -> bool:
        """Whether a user has put another threshold in place of the calibrated one."""
        calibrated = self.operating_points.nearest(self.record.target_fpr)
        return calibrated not in (None, self.threshold)

    @property
    def training(self) -> dict[str, Any]:
        """The fields of `record`, by name."""
        return asdict(self.record)

    @property
    def feature_names(self) -> list[str]:
        """The words, columns and levels, in the order of the weights."""
        return self.encoder.feature_names

    @property
    def classes(self) -> tuple[str, str]:
        """The names of the negative and the positive class."""
        if self.schema.kind == "mail":
            return "ham", "spam"
        return "/".join(self.schema.negative), "/".join(self.schema.positive)

    def at_fpr(self, fpr: float) -> "Filter":
        """Return the filter with the threshold for another false-positive rate."""
        if fpr == self.record.target_fpr and not self.operating_points.rates:
            return self
        threshold = self.operating_points.threshold(fpr)
        return replace(self, threshold=threshold, record=replace(self.record, target_fpr=fpr))

    def decision_function(self, rows: Any) -> np.ndarray:
        """Return one score a row."""
        return self.score(self._read(rows))

    def predict(self, rows: Any) -> np.ndarray:
        """Return True for each row that is flagged."""
        return self.decision_function(rows) > self.threshold

    def safe_edits(self, rows: Any) -> np.ndarray:
        """Return for each row a number of edits that provably leaves it flagged, or else −1.

        An edit adds or removes one word, or changes one column within its rule. If the attacker has
        actions, the number is a budget in their prices. See docs/reference/guarantee.md.
        """
        encoded = self._read(rows)
        return guarantee.safe_edits(self.members, encoded, self.score(encoded), self.threshold)

    def safe_pasting(self, rows: Any) -> np.ndarray:
        """Return True for each row that stays flagged, whatever text is put before or after it."""
        encoded = self._read(rows)
        return guarantee.safe_pasting(self.members, encoded, self.score(encoded), self.threshold)

    def explain(self, rows: Any, count: int = 5) -> list[Reasons]:
        """Return for each row the features that weigh the most in its highest member."""
        return [each.reasons for each in self.explanations(self._read(rows), count)]

    def features(self, rows: Any) -> Any:
        """Return the matrix that the learner sees, with the columns `feature_names`.

        Of a message with several views, such as one with hidden text, it has the highest. Other
        members may score a row higher, so `scorer` alone may say less than `decision_function`.
        """
        return self.scorer.highest_views(self._read(rows).views(self.encoder))

    def score(self, rows: EncodedRows) -> np.ndarray:
        """Return one score for each row that has been read."""
        return self.scores_and_deciders(rows)[0]

    def scores_and_deciders(self, rows: EncodedRows) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's score, and the kind of the member or the correction that gave it."""
        return self._decided(self.member_scores(rows), rows)

    def _decided(self, by_member: np.ndarray, rows: EncodedRows) -> tuple[np.ndarray, np.ndarray]:
        scores = by_member.max(axis=0)
        deciders = np.array([each.kind for each in self.members], object)[by_member.argmax(axis=0)]
        if self.campaigns is not None:
            thresholds = [self.threshold, *self.operating_points.thresholds]
            labels = self.campaigns.labels(rows.records.words)
            scores[labels > 0] = np.maximum(scores[labels > 0], max(thresholds) + 1)
            deciders[labels > 0] = CAMPAIGN
            scores[labels < 0] = np.minimum(scores[labels < 0], min(thresholds) - 1)
            deciders[labels < 0] = CORRECTION
        return scores, deciders

    def following(self, folder: Path) -> "Filter":
        """Return the filter that also flags the campaigns among the corrections of a run."""
        return replace(self, campaigns=KnownCampaigns(folder.absolute()))

    def noting_mistakes(self, corrections: Sequence[Correction]) -> list[Correction]:
        """Return the corrections, each with whether the members alone get it wrong."""
        words = TOKENISERS[self.schema.tokeniser].index(each.message.views for each in corrections)
        flags = self.flagged_by_members(EncodedRows(Records(words)))
        pairs = zip(corrections, flags.tolist(), strict=True)
        return [replace(each, was_mistake=flag != each.is_spam) for each, flag in pairs]

    def flagged_by_members(self, rows: EncodedRows) -> np.ndarray:
        """Return for each row whether a member flags it, whatever users have reported."""
        return self.member_scores(rows).max(axis=0) > self.threshold

    def member_scores(self, rows: EncodedRows) -> np.ndarray:
        """Return members × rows, in the filter's units."""
        return np.array(
            [member.aligned(member.scores(rows.views(member.encoder))) for member in self.members]
        )

    def explanations(self, rows: EncodedRows, count: int = 5) -> list[Explanation]:
        """Explain each row that has been read, by the member that scores it highest.

        A message that has little but files that cannot be read names those too, with the weight 0.
        """
        scores = self.member_scores(rows)
        deciding = scores.argmax(axis=0)
        unread = rows.records.words.unread()
        explanations: dict[Any, Explanation] = {}
        for place in np.unique(deciding):
            member = self.members[place]
            decided = np.flatnonzero(deciding == place)
            views = rows.views(member.encoder).rows(decided)
            parts = zip(decided, member.explain(views, count), member.passages(views), strict=True)
            for row, reasons, passage in parts:
                rest = float(scores[place, row] - sum(part for _, part in reasons))
                named = dict(reasons)
                reasons += [(name, 0.0) for name in unread[row] if name not in named]
                explanations[row] = Explanation(member.kind, reasons, rest, passage)
        if self.campaigns is not None:
            scores, deciders = self._decided(scores, rows)
            for row in np.flatnonzero((deciders == CAMPAIGN) | (deciders == CORRECTION)):
                explanations[row] = Explanation(deciders[row], [], float(scores[row]), None)
        return [explanations[row] for row in range(len(deciding))]

    def _read(self, rows: Any) -> EncodedRows:
        records = read_rows(rows, self.schema).whole_records()
        warn_of_drift(self.encoder, records)
        return EncodedRows(records)
