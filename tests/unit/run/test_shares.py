"""The members' shares, by hand."""

import pytest
from samples import encoder_of

from advgame.filter.members.passage import BestPassage
from advgame.filter.members.plain import PlainText
from advgame.filter.members.text import TextScorer
from advgame.run.shares import Shares

TEXT, PASSAGE, PLAIN = (kind(encoder_of(1), {}) for kind in (TextScorer, BestPassage, PlainText))


@pytest.mark.parametrize(
    ("shares", "members", "expected"),
    [
        (Shares(0.2), [TEXT, PASSAGE, PLAIN], {"text": 0.6, "passage": 0.2, "plain": 0.2}),
        (Shares(0.2), [TEXT, PLAIN], {"text": 0.8, "plain": 0.2}),
        (Shares(0), [TEXT, PASSAGE, PLAIN], {"text": 0.75, "passage": 0.25}),
        (Shares(0.5, passage_share=0), [TEXT, PASSAGE, PLAIN], {"text": 0.5, "plain": 0.5}),
    ],
)
def test_the_shares_add_up_to_one(shares, members, expected):
    assert {each.kind: each.share for each in shares.given_to(members)} == pytest.approx(expected)
