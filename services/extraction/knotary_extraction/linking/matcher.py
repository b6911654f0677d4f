"""Applies what the model adds to the built-in rules: dictionaries, keywords, patterns and what to ignore."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from knotary.model.extraction import ExtractedKind, Rule
from knotary.model.model import Model
from knotary.model.patterns import compile_pattern, group_of, matches_in
from knotary.types import type_named
from knotary_extraction.document import Document, Mailbox, Mention, event_id, one_line
from knotary_extraction.rules.dates import dates_in
from knotary_extraction.rules.dictionary import Dictionary, in_word
from knotary_extraction.rules.organisations.defined_names import DEFINED_NAME
from knotary_extraction.rules.organisations.names import organisation_id
from knotary_extraction.rules.person_names import person_id
from knotary_extraction.rules.quoting import own_words
from knotary_extraction.rules.words import Taken

# The built-in rules that go by the shape of a name alone.
_GUESSES = {"title", "given-name", "initials", "context", "institution", "described", "team", DEFINED_NAME}

# An entity and a key.
Target = tuple[str, tuple[str, ...]]


class Matcher:
    def __init__(
        self,
        model: Model,
        names: Iterable[tuple[str, Target]] = (),
        keywords: Iterable[Iterable[tuple[str, Target]]] = (),
        key_types: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Takes the names to look for, each with its node.

        Each taxonomy has keywords of its own, so that its longest match takes nothing from another.
        """
        settings = model.file.extraction
        assert settings
        self._model, self._key_types = model, key_types or {}
        self._ignored = {one_line(text).lower() for text in settings.ignore}
        self._dictionaries = [(Dictionary(names, settings.ignore), False)]
        self._dictionaries += [(Dictionary(words), True) for words in keywords]
        self._rules = [(rule, compile_pattern(rule.pattern)) for rule in settings.rules]

    def mentions(self, document: Document) -> list[Mention]:
        found = []
        for part, text in own_words(document).items():
            ours = [*self._looked_up(text), *self._by_rules(document, text)]
            built_in = [one for one in document.found if one.property == part]
            standing = [
                one._replace(entity=one.entity and self._named(one.entity))
                for one in self._unexplained(built_in, ours, text)
            ]
            placed = ours if part == "text" else [one._replace(property=part) for one in ours]
            found += [one for one in [*placed, *standing] if not self._is_ignored(one, text)]
        return sorted(found, key=lambda one: (one.property, one.start, -one.end))

    def _unexplained(self, built_in: Sequence[Mention], ours: Sequence[Mention], text: str) -> list[Mention]:
        """The built-in mentions that stand.

        Where the model knows what a name is, a guess from its shape gives way, with all that followed from it.
        """
        known = Taken(len(text), (one for one in ours if not one.about and one.entity != self._named("Event")))
        explained = {
            one.key[0]
            for one in built_in
            if one.rule in _GUESSES and not one.email and known.covers(one.start, one.end)
        }
        return [one for one in built_in if one.key[0] not in explained]

    def _named(self, kind: str | None) -> str:
        return self._model.extracted[cast("ExtractedKind", kind)]

    def _is_ignored(self, mention: Mention, text: str) -> bool:
        if mention.about or not self._ignored:
            return False
        said = (mention.name, mention.email, text[mention.start : mention.end])
        return any(one_line(one).lower() in self._ignored for one in said if one)

    def _looked_up(self, text: str) -> Iterator[Mention]:
        for dictionary, about in self._dictionaries:
            for start, end, targets in dictionary.find(text):
                entity, key = next(iter(targets)) if len(targets) == 1 else (None, ())
                yield Mention(start, end, "keyword" if about else "dictionary", entity, key, about=about)

    def _by_rules(self, document: Document, text: str) -> Iterator[Mention]:
        for rule, pattern in self._rules:
            for start, end, match in matches_in(pattern, text):
                if match[0].strip() and "\0" not in match[0] and not _splits_a_word(text, start, end):
                    mention = Mention(start, end, rule.name, rule.links, ())
                    if rule.links:
                        yield from self._linked(mention, rule.links, match)
                    else:
                        yield from self._made(mention, rule, match, document.id)

    def _linked(self, mention: Mention, name: str, match: Any) -> Iterator[Mention]:
        entity = self._model.entities[name]
        parts = [match[group_of(match.re, part)] for part in entity.key]
        if None not in parts:
            types = self._key_types.get(name) or map(entity.type_of, entity.key)
            yield mention._replace(
                key=[type_named(kind).key_as_stored(one_line(part)) for part, kind in zip(parts, types, strict=True)]
            )

    def _made(self, mention: Mention, rule: Rule, match: Any, document: str) -> Iterator[Mention]:
        extracted, kind = self._model.kind_of(rule.makes or ""), rule.kind or rule.name
        if not (name := one_line(match[group_of(match.re, "name") or 0] or "")):
            return
        if extracted == "Person":
            mention = mention._replace(key=[person_id(document, Mailbox(None, name))])
        elif extracted == "Organisation":
            mention = mention._replace(key=[organisation_id(name)])
        elif extracted == "Asset":
            mention = mention._replace(key=[f"{kind}:{name}"], kind=kind)
        else:
            days = {day for _, _, day in dates_in(match[0])}
            day = days.pop() if len(days) == 1 else None
            mention = mention._replace(key=[event_id(document, kind, one_line(match[0]))], kind=kind, date=day)
        yield mention._replace(entity=self._named(extracted), name=name)


def _splits_a_word(text: str, start: int, end: int) -> bool:
    """Whether a match begins or ends inside a word.

    A pattern of five digits must not find order 10002 in order 100023.
    """
    return any(at > 0 and in_word(text[at - 1]) and in_word(text[at : at + 1]) for at in (start, end))
