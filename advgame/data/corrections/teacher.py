"""Puts corrections into a run's store, where they take effect before any training."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from advgame.data.corrections.campaigns import Background, KnownCampaigns
from advgame.data.corrections.correction import Correction
from advgame.data.corrections.migration import import_earlier_corrections
from advgame.data.corrections.store import CorrectionStore
from advgame.data.dataset import Schema
from advgame.data.stored_texts import messages_file, read_texts
from advgame.data.words import Words

MARGIN = 1.0  # about one rare word more than a legitimate message shares with a campaign


class Teacher:
    """Gives each spam its campaign, and keeps campaigns from flagging a legitimate message."""

    def __init__(self, folder: Path) -> None:
        self.store = CorrectionStore(folder)
        self._folder = folder
        self._known = KnownCampaigns(folder)
        import_earlier_corrections(folder, self.store)
        self.read_background()

    def read_background(self) -> None:
        """Count the words of the run's legitimate mail afresh."""
        told = self.store.corrections(only_ham=True)
        blocks = [Words.from_views(each.message.views[:1] for each in told)]
        if messages_file(self._folder).exists():
            training = read_texts(messages_file(self._folder), Schema("mail"))
            words = training.records.words
            blocks.append(Words(words.presence[~training.labels], words.vocabulary))
        self._background = Background(Words.joined(*blocks))

    def add(self, corrections: Sequence[Correction], call: int = 0) -> None:
        """Store some corrections together. When this returns, they are on the disk."""
        described = [
            replace(each, campaign=self._background.campaign_of(each.message.views[0]))
            if each.is_spam
            else each
            for each in corrections
        ]
        with self.store.transaction():
            matches_of_ham = {
                each.key: self._known.matches(chain(*each.message.views))
                for each in corrections
                if not each.is_spam
            }
            self.store.add(described, call)
            for key, matches in matches_of_ham.items():
                for number, shared in matches.items():
                    self.store.narrow(number, shared + MARGIN, key)
