"""Arithmetic on a table's columns. It is data: nothing is executed, and nothing can loop."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from advgame.data.classes import plain
from advgame.data.move import UNLIMITED
from advgame.data.tables.columns import ColumnNames
from advgame.errors import InputError

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 100  # far below Python's limit on recursion

LEVEL_OR_QUOTED_NAME = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`""")

Scalar = bool | float | str
# For each name an array with a value for each row. A missing number is NaN, and levels are plain.
Values = Mapping[str, np.ndarray]


class Kind(Enum):
    NUMBER = "a number"
    LEVEL = "a level"
    TRUTH = "a condition"


HINTS = {
    Kind.NUMBER: "A column of yes and no takes 1 and 0",
    Kind.LEVEL: "A level needs quotes, and a whole YAML value two pairs, as in \"'5411'\"",
    Kind.TRUTH: "Write a comparison, as in is_new == 1",
}
OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
SIGNS = {ast.USub: np.negative, ast.UAdd: np.positive}
CONNECTIVES = {ast.And: np.logical_and, ast.Or: np.logical_or}
EQUALITIES = {ast.Eq: np.equal, ast.NotEq: np.not_equal}
ORDERS = {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
FUNCTIONS_OF_ONE: dict[str, Callable] = {"abs": np.abs, "round": np.round}
FUNCTIONS_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Expression:
    """A checked expression, and the columns that it `reads`.

    Arithmetic on a missing number is missing, and so is a division by zero. A missing value is
    neither below, above nor equal to any that is present.
    """

    kind: Kind
    reads: frozenset[str]
    evaluate: Callable[[Values], Any]
    # What an expression of the kind LEVEL can give: these columns' values, or these levels.
    categories: frozenset[str] = frozenset()
    levels: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Parser:
    """Checks expressions against the `columns` and an action's `choices`.

    Attributes:
        named_levels: Collects the levels that each category is compared with, or set to.
    """

    columns: Mapping[str, Kind]
    choices: Mapping[str, list[Scalar]] = field(default_factory=dict)
    named_levels: dict[str, set[str]] = field(default_factory=dict)
    depth: int = 0

    def parse(self, text: str, wanted: Kind) -> Expression:
        if len(text) > MAX_LENGTH:
            raise InputError(f"the expression has more than {MAX_LENGTH:,} characters")
        return self.check(_syntax_tree(text), wanted)

    def parse_value_of(self, column: str, text: str) -> Expression:
        value = self.parse(text, self.columns[column])
        self._note_levels(self._column(column), value)
        return value

    def check(self, node: ast.expr, wanted: Kind | None) -> Expression:
        if self.depth > MAX_DEPTH:
            raise InputError(f"the expression is nested more than {MAX_DEPTH} deep")
        expression = replace(self, depth=self.depth + 1)._expression(node)
        if wanted is not None and expression.kind is not wanted:
            mismatch = f"{ast.unparse(node)} is {expression.kind.value}"
            raise InputError(f"{mismatch}, where {wanted.value} is needed. {HINTS[wanted]}")
        return expression

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(bool() | int() | float() | str() as value):
                return _any_of([value])
            case ast.Constant(None) | ast.Name("nan") if "nan" not in self.columns:
                raise InputError("write a missing number as 0 / 0, and a missing level as ''")
            case ast.Name(name):
                return self._name(name)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return self._applied(OPERATORS[type(operator)], Kind.NUMBER, [left, right])
            case ast.UnaryOp(ast.Not(), operand):
                return self._applied(np.logical_not, Kind.TRUTH, [operand])
            case ast.UnaryOp(sign, operand) if type(sign) in SIGNS:
                return self._applied(SIGNS[type(sign)], Kind.NUMBER, [operand])
            case ast.BoolOp(connective, operands):
                return self._applied(_reducing(CONNECTIVES[type(connective)]), Kind.TRUTH, operands)
            case ast.Compare(left, comparisons, others):
                pairs = zip(comparisons, pairwise([left, *others]), strict=True)
                parts = [self._comparison(each, *sides) for each, sides in pairs]
                return _combined(_reducing(np.logical_and), Kind.TRUTH, parts)
            case ast.IfExp(condition, then, otherwise):
                first = self.check(then, None)
                parts = [
                    self.check(condition, Kind.TRUTH),
                    first,
                    self.check(otherwise, first.kind),
                ]
                return _combined(np.where, first.kind, parts)
            case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS_OF_ONE:
                return self._applied(FUNCTIONS_OF_ONE[name], Kind.NUMBER, [argument])
            case ast.Call(ast.Name(name), [_, _, *_] as several, []) if (
                name in FUNCTIONS_OF_SEVERAL
            ):
                return self._applied(_reducing(FUNCTIONS_OF_SEVERAL[name]), Kind.NUMBER, several)
        raise InputError(
            f"{ast.unparse(node)} is not allowed: use + - * /, comparisons, and, or, not, "
            "a if c else b, min(a, b), max(a, b), abs(a) and round(a). A column's name with a dot "
            "needs `backticks`"
        )

    def _name(self, name: str) -> Expression:
        if name in self.choices:
            return replace(_any_of(self.choices[name]), evaluate=lambda values: values[name])
        column = ColumnNames(self.columns).get(name)
        if column is not None:
            return self._column(column)
        if name in ("true", "false"):  # as YAML spells them
            return _any_of([name == "true"])
        raise InputError(
            f"{name!r} is no column among the features, and no choice. {HINTS[Kind.LEVEL]}"
        )

    def _column(self, name: str) -> Expression:
        kind = self.columns[name]
        categories = frozenset([name] if kind is Kind.LEVEL else [])
        return Expression(kind, frozenset([name]), lambda values: values[name], categories)

    def _applied(self, function: Callable, kind: Kind, operands: list[ast.expr]) -> Expression:
        return _combined(function, kind, [self.check(each, kind) for each in operands])

    def _comparison(self, comparison: ast.cmpop, left: ast.expr, right: ast.expr) -> Expression:
        function = (ORDERS | EQUALITIES).get(type(comparison))
        if function is None:
            raise InputError("compare with <, <=, >, >=, == or !=")
        first = self.check(left, Kind.NUMBER if type(comparison) in ORDERS else None)
        second = self.check(right, first.kind)
        self._note_levels(first, second)
        return _combined(function, Kind.TRUTH, [first, second])

    def _note_levels(self, one: Expression, other: Expression) -> None:
        """A model forgets a row's level if that is rare, so it must know which ones matter."""
        categories = sorted(one.categories | other.categories)
        if len(categories) > 1:
            raise InputError(
                f"{categories[0]!r} and {categories[1]!r} are both categories, and one goes only "
                "with levels in quotes: list those under choose"
            )
        for category in categories:
            self.named_levels.setdefault(category, set()).update(one.levels, other.levels)


def _syntax_tree(text: str) -> ast.expr:
    """Parse as Python does, but for names in backticks, which may hold any character."""
    quoted_names: dict[str, str] = {}

    def stand_in(match: re.Match) -> str:
        if match[1] is None:
            return match[0]
        identifier = f"quoted_name_{len(quoted_names)}_"
        quoted_names[identifier] = match[1]
        return f" {identifier} "

    source = f"({LEVEL_OR_QUOTED_NAME.sub(stand_in, text)}\n)"  # so that it may span lines
    try:
        tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"{text!r} is no expression. Write == and a lower-case and, put a column's name with "
            "spaces in `backticks` and a level in quotes, and in YAML's {...} quote a value that "
            "holds a comma"
        ) from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted_names.get(node.id, node.id)
    return tree.body


def kind_of(value: Scalar) -> Kind:
    if isinstance(value, bool):
        return Kind.TRUTH
    return Kind.LEVEL if isinstance(value, str) else Kind.NUMBER


def as_column(values: list[Scalar]) -> np.ndarray:
    """Return values of one kind in the form that a column has."""
    kind = kind_of(values[0])
    if kind is Kind.LEVEL:
        return np.array(list(map(plain, values)), object)
    if not all(abs(value) < UNLIMITED for value in values if not isinstance(value, str)):
        raise InputError("a number is too large, or is none")
    return np.array(values, float if kind is Kind.NUMBER else bool)


def _any_of(values: list[Scalar]) -> Expression:
    """Return a constant, or with several values the outline of a choice."""
    column = as_column(values)
    levels = frozenset(value for value in values if isinstance(value, str))
    return Expression(kind_of(values[0]), frozenset(), lambda _: column, levels=levels)


def _reducing(function: Callable) -> Callable:
    return lambda *operands: reduce(function, operands)


def _combined(function: Callable, kind: Kind, parts: list[Expression]) -> Expression:
    def evaluate(values: Values) -> Any:
        with np.errstate(all="ignore"):
            result = function(*(part.evaluate(values) for part in parts))
        return np.where(np.isfinite(result), result, np.nan) if kind is Kind.NUMBER else result

    outcomes = parts if kind is Kind.LEVEL else []
    return Expression(
        kind,
        reads=frozenset().union(*(part.reads for part in parts)),
        evaluate=evaluate,
        categories=frozenset().union(*(part.categories for part in outcomes)),
        levels=frozenset().union(*(part.levels for part in outcomes)),
    )
