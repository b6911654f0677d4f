"""Which elements of a page its styles hide. Only the page's own styles count, since nothing is fetched."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

from knotary_extraction.document import REMEMBERED, UnreadableError

_MAX_DEPTH = 100
_SIZES = ("width", "height", "max-width", "max-height")
_OFFSETS = ("left", "top", "text-indent", "margin-left", "margin-top")
_PROPERTIES = {
    *("display", "visibility", "opacity", "overflow", "position", "clip", "clip-path", "transform"),
    *("font", "font-size", "color", "background", "background-color", "background-image", *_SIZES, *_OFFSETS),
}
_OLD_ATTRIBUTES = {"bgcolor": "background-color", "background": "background-image", "color": "color", "text": "color"}
_LENGTH = re.compile(r"(-?[\d.]*\d)([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "in": 96, "cm": 38, "mm": 3.8, "vw": 10}
_FAR_OFF_PIXELS = -900
_SMALLEST_LETTER_PIXELS = 2
_CUT_TO_NOTHING = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:50|100)%\)|scale[xy]?\(0\)")
_WIDE_SCREEN = re.compile(r"(?:only|all|screen|and|\(min-[^()]*\)|\s)+")

Declaration = tuple[str, str, bool]


class Look(NamedTuple):
    """What an element passes on to those inside it, which may overrule it."""

    invisible: bool = False
    tiny: bool = False
    # Each is None where it cannot be told, as over a picture.
    colour: Any = parse_color("black")
    background: Any = parse_color("white")

    @property
    def hides_text(self) -> bool:
        blends_in = self.colour is not None and (self.colour.alpha == 0 or self.colour == self.background)
        return self.invisible or self.tiny or blends_in


class Styles:
    def __init__(self, sheets: Iterable[str], *, has_linked_sheet: bool) -> None:
        self._matcher, self._has_rules = cssselect2.Matcher(), False
        # A style sheet that we cannot see may put a dark ground behind white letters.
        self.page = Look(background=None) if has_linked_sheet else Look()
        for sheet in sheets:
            for selector, declarations in _selectors(sheet):
                self._matcher.add_selector(selector, declarations)
                self._has_rules = True

    def look(self, element: Any, outer: Look) -> Look | None:
        """How an element looks. None if it is not shown, and nor is anything inside it."""
        style = self._style(element)
        if not style:
            return outer
        if _is_removed(style):
            return None
        visibility = style.get("visibility", "inherit")
        return Look(
            outer.invisible if visibility == "inherit" else visibility in ("hidden", "collapse"),
            _is_tiny(style["font-size"], outer.tiny) if "font-size" in style else outer.tiny,
            outer.colour if style.get("color", "inherit") == "inherit" else _colour(style["color"]),
            _background(style, outer.background),
        )

    def _style(self, element: Any) -> dict[str, str]:
        """The values that win the cascade: those of attributes, then rules, then `style`, then `!important`."""
        attributes = element.etree_element.attrib
        if not (attributes or self._has_rules or element.etree_element.tag.endswith(("a", "dialog"))):
            return {}
        given = [(name, attributes[old].lower(), False) for old, name in _OLD_ATTRIBUTES.items() if old in attributes]
        if element.local_name == "a":
            given.append(("color", "blue", False))
        if "hidden" in attributes or (element.local_name == "dialog" and "open" not in attributes):
            given.append(("display", "none", False))
        if self._has_rules:
            given += [one for _, _, pseudo, rule in self._matcher.match(element) if not pseudo for one in rule]
        given += _declarations(attributes.get("style", ""))
        return {name: value for name, value, _ in sorted(given, key=lambda one: one[2])}


@lru_cache(maxsize=16)  # A mail program puts the same sheet into every mail.
def _selectors(sheet: str) -> list[tuple[Any, tuple[Declaration, ...]]]:
    found = []
    for rule in _rules(tinycss2.parse_stylesheet(_tokens(sheet), skip_comments=True, skip_whitespace=True)):
        if declarations := _declarations(tinycss2.serialize(rule.content)):
            with suppress(cssselect2.SelectorError):  # A browser passes over such a rule too.
                found += [(selector, declarations) for selector in cssselect2.compile_selector_list(rule.prelude)]
    return found


def _tokens(css: str) -> list[Any]:
    """The tokens of some CSS, unless its brackets nest deeper than the libraries can recurse."""
    tokens: list[Any] = tinycss2.parse_component_value_list(css, skip_comments=True)
    level = tokens
    for _ in range(_MAX_DEPTH):
        level = [inner for one in level for inner in getattr(one, "content", None) or getattr(one, "arguments", ())]
        if not level:
            return tokens
    raise UnreadableError(f"its styles nest more than {_MAX_DEPTH} deep")


def _rules(rules: Iterable[Any]) -> Iterator[Any]:
    """The rules that hold on a wide screen."""
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            media = tinycss2.serialize(rule.prelude).lower().split(",") if rule.lower_at_keyword == "media" else []
            if rule.lower_at_keyword == "layer" or any(map(_WIDE_SCREEN.fullmatch, media)):
                yield from _rules(tinycss2.parse_rule_list(rule.content))


@lru_cache(REMEMBERED)
def _declarations(block: str) -> tuple[Declaration, ...]:
    found = []
    for one in tinycss2.parse_blocks_contents(_tokens(block), skip_comments=True, skip_whitespace=True):
        if one.type == "declaration" and one.lower_name in _PROPERTIES:
            name = {"font": "font-size", "background": "background-color"}.get(one.lower_name, one.lower_name)
            found.append((name, tinycss2.serialize(one.value).strip().lower(), one.important))
    return tuple(found)


def _is_removed(style: dict[str, str]) -> bool:
    def is_at_most(pixels: float, names: Iterable[str]) -> bool:
        return any(length is not None and length <= pixels for length in (_pixels(style.get(n, "")) for n in names))

    return (
        style.get("display") == "none"
        or is_at_most(0.02, ["opacity"])
        or (style.get("overflow") in ("hidden", "clip") and is_at_most(1, _SIZES))
        or is_at_most(_FAR_OFF_PIXELS, _OFFSETS if style.get("position", "static") != "static" else _OFFSETS[2:])
        or any(_CUT_TO_NOTHING.fullmatch(style.get(name, "")) for name in ("clip", "clip-path", "transform"))
    )


def _pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value)
    with suppress(ValueError):
        return float(length[1]) * _PIXELS[length[2]] if length and length[2] in _PIXELS else None
    return None


def _is_tiny(size: str, outer: bool) -> bool:
    """Whether letters are too small to see. `size` may be the whole of a `font`, such as "bold 0/0 serif"."""
    sizes = [word.partition("/")[0] for word in size.split() if not (word.isdecimal() and int(word[:9]))]
    written = next((one for one in sizes if _pixels(one) is not None), None)
    if written is None:
        return outer and size in ("inherit", "smaller", "larger")
    is_relative = written.endswith(("em", "%")) and not written.endswith("rem")
    return (outer and is_relative) or (_pixels(written) or 0) < _SMALLEST_LETTER_PIXELS


@lru_cache(REMEMBERED)
def _colour(value: str) -> Any:
    colour = parse_color(value)
    return None if colour == "currentColor" else colour


def _background(style: dict[str, str], outer: Any) -> Any:
    # What is placed by itself may lie over anything.
    if style.get("background-image", "none") != "none" or style.get("position") in ("absolute", "fixed"):
        return None
    if (value := style.get("background-color", "none")) in ("none", "transparent", "inherit", "initial"):
        return outer
    return _colour(value)
