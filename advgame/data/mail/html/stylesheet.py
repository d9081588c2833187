"""Finds the style rules that apply to an element, in a time that does not grow with their number.

A rule is filed under one class, id or tag that it needs. One that depends on more than names and
ancestors, such as the screen's size, is only *possible*.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from typing import Any

import tinycss2

from advgame.data.mail.html.declarations import (
    NOT_DISPLAYED,
    Declaration,
    watched,
    with_short_numbers,
)

ANY_ELEMENT = "*"
# Beyond these limits, a rule is taken to hide its elements possibly.
MAX_RULES_PER_KEY = 40
MAX_KEYS_PER_SELECTOR = 16
MAX_DECLARATIONS_PER_RULE = 40
# These do not apply to the text of a message that has just been opened.
IDLE_PSEUDO_CLASSES = ("hover", "active", "focus", "before", "after", "selection", "placeholder")


@dataclass(frozen=True)
class Selector:
    """Keys are "tag", ".class", "#id" and "[attribute"."""

    keys: frozenset[str]
    ancestor_keys: frozenset[str]
    specificity: tuple[int, int, int]
    is_certain: bool


@dataclass(frozen=True)
class Rule:
    selector: Selector
    position: int
    declarations: tuple[Declaration, ...]


@dataclass(frozen=True)
class Matches:
    """The declarations that apply, with the strongest last, and those that may."""

    certain: tuple[Declaration, ...] = ()
    possible: tuple[Declaration, ...] = ()


class Stylesheet:
    """The rules of all of a page's `<style>` elements."""

    def __init__(self) -> None:
        self._rules_by_key: dict[str, list[Rule]] = {}
        self._n_rules = 0

    def __bool__(self) -> bool:
        return bool(self._rules_by_key)

    def add(self, css: str, is_certain: bool) -> None:
        self._add_nodes(
            tinycss2.parse_stylesheet(with_short_numbers(css).replace(":root", "html")), is_certain
        )

    def matches(self, keys: Set[str], ancestor_keys: Counter[str]) -> Matches:
        """Return the declarations for an element with these keys, within those ancestors."""
        rules = [
            rule
            for key in keys
            for rule in self._rules_by_key.get(key, ())
            if rule.selector.keys <= keys
            and all(ancestor_keys[needed] for needed in rule.selector.ancestor_keys)
        ]
        rules.sort(key=lambda rule: (rule.selector.specificity, rule.position))
        return Matches(
            certain=_declarations(rule for rule in rules if rule.selector.is_certain),
            possible=_declarations(rule for rule in rules if not rule.selector.is_certain),
        )

    def _add_nodes(self, nodes: Iterable[Any], is_certain: bool) -> None:
        for node in nodes:
            if node.type == "at-rule" and node.content is not None:
                self._add_nodes(tinycss2.parse_blocks_contents(node.content), is_certain=False)
            elif node.type == "qualified-rule":
                content = tinycss2.parse_blocks_contents(node.content)
                self._add_rule(node.prelude, watched(content), is_certain)
                self._add_nodes(content, is_certain=False)  # rules that are nested in it

    def _add_rule(
        self, prelude: list[Any], declarations: tuple[Declaration, ...], is_certain: bool
    ) -> None:
        if not declarations:
            return
        if len(declarations) > MAX_DECLARATIONS_PER_RULE:
            declarations = (NOT_DISPLAYED,)
            is_certain = False
        for selector in _selectors(prelude):
            if not is_certain:
                selector = replace(selector, is_certain=False)
            self._n_rules += 1
            self._file(Rule(selector, self._n_rules, declarations))

    def _file(self, rule: Rule) -> None:
        key = min(
            rule.selector.keys, key=lambda key: (key[0] not in "#.[", key == ANY_ELEMENT, key)
        )
        rules = self._rules_by_key.setdefault(key, [])
        if len(rules) < MAX_RULES_PER_KEY:
            rules.append(rule)
        elif len(rules) == MAX_RULES_PER_KEY:
            any_with_key = Selector(frozenset([key]), frozenset(), (0, 0, 0), is_certain=False)
            rules.append(Rule(any_with_key, rule.position, (NOT_DISPLAYED,)))


def element_keys(tag: str, attributes: dict[str, str | None]) -> set[str]:
    """Return all the keys that an element has."""
    keys = {ANY_ELEMENT, tag, *(f"[{name}" for name in attributes)}
    keys.update(f".{name}" for name in (attributes.get("class") or "").lower().split())
    if attributes.get("id"):
        keys.add(f"#{attributes['id']}".lower())
    return keys


def _declarations(rules: Iterable[Rule]) -> tuple[Declaration, ...]:
    return tuple(declaration for rule in rules for declaration in rule.declarations)


def _selectors(prelude: list[Any]) -> Iterator[Selector]:
    """Yield the selectors of a list, less those that cannot apply."""
    tokens: list[Any] = []
    for token in [*prelude, None]:
        if token is None or token == ",":
            selector = _selector(tokens)
            if selector is not None:
                yield selector
            tokens = []
        elif token.type != "comment":
            tokens.append(token)


def _selector(tokens: list[Any]) -> Selector | None:
    keys: list[str] = []
    ancestor_keys: list[str] = []
    is_certain = True
    combinator = None
    previous = None
    for token in tokens:
        if token.type == "whitespace":
            combinator = combinator or " "
        elif token in (">", "+", "~"):
            combinator = token.value
            is_certain = False
        else:
            if combinator is not None:
                ancestor_keys += keys if combinator in " >" else []
                keys = []
                combinator = None
            if (
                previous == ":"
                and token.type == "ident"
                and token.lower_value in IDLE_PSEUDO_CLASSES
            ):
                return None
            key = _key(token, previous)
            if key is not None:
                keys.append(key)
            if token.type == "[] block" or (key is None and token not in (".", ANY_ELEMENT)):
                is_certain = False
        previous = token
    every_key = keys + ancestor_keys
    n_ids = sum(key[0] == "#" for key in every_key)
    n_classes = sum(key[0] in ".[" for key in every_key)
    return Selector(
        keys=frozenset([ANY_ELEMENT, *keys[:MAX_KEYS_PER_SELECTOR]]),
        ancestor_keys=frozenset(ancestor_keys[:MAX_KEYS_PER_SELECTOR]),
        specificity=(n_ids, n_classes, len(every_key) - n_ids - n_classes),
        is_certain=is_certain and len(every_key) <= MAX_KEYS_PER_SELECTOR,
    )


def _key(token: Any, previous: Any) -> str | None:
    if token.type == "hash":
        return f"#{token.value.lower()}"
    if token.type == "ident" and previous != ":":
        return f".{token.lower_value}" if previous == "." else token.lower_value
    if token.type == "[] block":
        names = [inner.lower_value for inner in token.content if inner.type == "ident"]
        return f"[{names[0]}" if names else None
    return None
