"""Every kind of member that a model file may hold."""

from advgame.filter.members.linear import LinearScorer, TfidfScorer
from advgame.filter.members.member import Member
from advgame.filter.members.networks import CustomScorer, MLPScorer
from advgame.filter.members.passage import BestPassage
from advgame.filter.members.plain import PlainText
from advgame.filter.members.text import TextScorer
from advgame.filter.members.trees import PlainTrees, TreeScorer

MEMBERS: list[type[Member]] = [
    LinearScorer,
    TextScorer,
    BestPassage,
    PlainText,
    TreeScorer,
    PlainTrees,
    TfidfScorer,
    MLPScorer,
    CustomScorer,
]
