"""Arithmetic on a table's columns. It is data: nothing is executed, and nothing can loop."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from advgame.errors import InputError

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 100  # far below Python's limit on recursion

# For each name an array with a value for each row, or one value for all. Missing is NaN, or None.
Values = Mapping[str, Any]


class Kind(Enum):
    NUMBER = "a number"
    LEVEL = "a level"
    TRUTH = "a condition"


OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
SIGNS = {ast.USub: np.negative, ast.UAdd: np.positive}
CONNECTIVES = {ast.And: np.logical_and, ast.Or: np.logical_or}
EQUALITIES = {ast.Eq: np.equal, ast.NotEq: np.not_equal}
ORDERS = {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
FUNCTIONS_OF_ONE: dict[str, Callable] = {"abs": np.abs, "round": np.round}
FUNCTIONS_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Expression:
    """A checked expression, and the names that it `reads`.

    Arithmetic on a missing number is missing, and so is a division by zero. A missing value is
    neither below, above nor equal to any that is present.
    """

    kind: Kind
    reads: frozenset[str]
    evaluate: Callable[[Values], Any]

    @classmethod
    def parse(cls, text: str, kinds: Mapping[str, Kind], wanted: Kind) -> "Expression":
        """Check a text against the `kinds` of the names that it may use."""
        if len(text) > MAX_LENGTH:
            raise InputError(f"the expression has more than {MAX_LENGTH:,} characters")
        try:
            tree = ast.parse(f"({text}\n)", mode="eval")  # so that it may span lines
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{text!r} is no expression") from error
        return _Checker(kinds).check(tree.body, wanted)


@dataclass(frozen=True)
class _Checker:
    kinds: Mapping[str, Kind]
    depth: int = 0

    def check(self, node: ast.expr, wanted: Kind | None) -> Expression:
        if self.depth > MAX_DEPTH:
            raise InputError(f"the expression is nested more than {MAX_DEPTH} deep")
        expression = _Checker(self.kinds, self.depth + 1)._expression(node)
        if wanted is not None and expression.kind is not wanted:
            mismatch = f"{ast.unparse(node)} is {expression.kind.value}"
            raise InputError(f"{mismatch}, where {wanted.value} is needed")
        return expression

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(bool() | int() | float() | str() as value):
                return _constant(value)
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
            "a if c else b, min(a, b), max(a, b), abs(a) and round(a)"
        )

    def _name(self, name: str) -> Expression:
        if name in ("true", "false") and name not in self.kinds:  # as YAML spells them
            return _constant(name == "true")
        if name not in self.kinds:
            raise InputError(f"{name!r} is no column and no choice. A level needs quotes")
        return Expression(self.kinds[name], frozenset([name]), lambda values: values[name])

    def _applied(self, function: Callable, kind: Kind, operands: list[ast.expr]) -> Expression:
        return _combined(function, kind, [self.check(each, kind) for each in operands])

    def _comparison(self, comparison: ast.cmpop, left: ast.expr, right: ast.expr) -> Expression:
        function = (ORDERS | EQUALITIES).get(type(comparison))
        if function is None:
            raise InputError("compare with <, <=, >, >=, == or !=")
        first = self.check(left, Kind.NUMBER if type(comparison) in ORDERS else None)
        return _combined(function, Kind.TRUTH, [first, self.check(right, first.kind)])


def kind_of(value: bool | float | str) -> Kind:
    if isinstance(value, bool):
        return Kind.TRUTH
    return Kind.LEVEL if isinstance(value, str) else Kind.NUMBER


def as_array(value: bool | float | str) -> np.ndarray:
    """Return one value in the form that a column of its kind has."""
    try:
        return np.array(
            value, {Kind.NUMBER: float, Kind.LEVEL: object, Kind.TRUTH: bool}[kind_of(value)]
        )
    except OverflowError as error:
        raise InputError("a number is too large") from error


def _constant(value: bool | float | str) -> Expression:
    array = as_array(value)
    return Expression(kind_of(value), frozenset(), lambda _: array)


def _reducing(function: Callable) -> Callable:
    return lambda *operands: reduce(function, operands)


def _combined(function: Callable, kind: Kind, parts: list[Expression]) -> Expression:
    def evaluate(values: Values) -> Any:
        with np.errstate(all="ignore"):
            result = function(*(part.evaluate(values) for part in parts))
        return np.where(np.isfinite(result), result, np.nan) if kind is Kind.NUMBER else result

    return Expression(kind, frozenset().union(*(part.reads for part in parts)), evaluate)
