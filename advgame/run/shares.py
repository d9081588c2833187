"""How the false positives are shared among a filter's members."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from advgame.filter.members.member import Member
from advgame.filter.members.passage import BestPassage
from advgame.methods.player_spec import SearchSpace

PLAIN_SHARE = 0.35
PASSAGE_SHARE = 0.25


@dataclass(frozen=True)
class Shares:
    """The plain members' share, and the passages' share of the rest. With 0 a member is left out.

    Attributes:
        grids: The values that tuning may choose from.
        clean_weight: That of clean recall in tuning's figure. The proven recalls share the rest.
    """

    plain_share: float = 0.0
    passage_share: float = PASSAGE_SHARE
    grids: SearchSpace = field(default_factory=dict)
    clean_weight: float = 2 / 3  # most days are ordinary ones

    def settings(self) -> dict[str, Any]:
        """Return the shares that a run has chosen."""
        names = {*self.grids, "plain_share"} if self.plain_share else self.grids
        return {name: getattr(self, name) for name in sorted(names)}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Take those of `settings` that are open here."""
        return replace(self, **{name: settings[name] for name in self.grids if name in settings})

    def given_to(self, members: Sequence[Member]) -> list[Member]:
        """Return the members with their shares. The others divide what is left, as they say."""
        plain = [member.kind for member in members if member.is_plain]
        shares = {kind: self.plain_share / len(plain) for kind in plain}
        shares[BestPassage.kind] = self.passage_share * (1 - self.plain_share)
        left = 1 - sum(shares.get(member.kind, 0) for member in members)
        others = sum(member.share for member in members if member.kind not in shares)
        with_shares = [
            replace(member, share=shares.get(member.kind, left * member.share / others))
            for member in members
        ]
        return [member for member in with_shares if member.share > 0]
