"""Takes a subject out of decisions. One about it goes, and one about another node stops quoting it."""

import json
from collections.abc import Sequence
from contextlib import suppress

from knotary.model.names import fold
from knotary.screening.hashes import salted, salted_caseless
from knotary.screening.subject_words import SubjectWords
from knotary.v1.record_pb2 import Correction, Decision, Forgotten, ForgottenValues, ScreenEffect
from knotary_graph.builder.forgetting.subject import Subject


def without_subject(decision: Decision, subject: Subject, forgotten: Forgotten, words: SubjectWords) -> Decision | None:
    """The decision as it may be kept, or None if it is about something that goes."""
    places = [one for one in forgotten.values if one.entity == decision.entity]
    entity = subject.model.entities.get(decision.entity)
    for key in filter(None, (decision.key, decision.into)):
        parts = dict(zip(map(fold, entity.key if entity else ()), key, strict=False))
        removing = (one for one in places if one.effect == ScreenEffect.SCREEN_EFFECT_REMOVE_ROW)
        if tuple(key) in subject.keys.get(decision.entity, ()) or any(
            _has(one, forgotten.salt, [parts.get(fold(name)) for name in one.properties]) for one in removing
        ):
            return None
    kept = Decision()
    kept.CopyFrom(decision)
    kept.reason = words.blanked(decision.reason)
    for correction in kept.corrections:
        for place in places:
            if place.effect and [fold(one) for one in place.properties] == [fold(correction.property)]:
                take_out(correction, place, forgotten.salt)
    return kept


def take_out(correction: Correction, place: ForgottenValues, salt: str) -> None:
    """Takes forgotten values out of a correction of a property that refers to the subject."""
    items = _items(correction.value, place.separator)
    if (left := [one for one in items if not _has(place, salt, [one])]) != items:
        correction.value = place.separator.join(left) if place.separator else json.dumps(left)
        if not left:
            correction.ClearField("value")
    correction.source_values[:] = [
        text
        for text in correction.source_values
        if not any(_has(place, salt, [one]) for one in _items(text, place.separator))
    ]


def _items(text: str, separator: str) -> list[str]:
    """The values in a cell. A person types a list as JSON, and DuckDB writes one with few quotes."""
    if separator:
        return [one.strip() for one in text.split(separator)]
    if not (text.startswith("[") and text.endswith("]")):
        return [text]
    with suppress(ValueError):
        return list(map(str, json.loads(text)))
    return [one.strip(" '") for one in text[1:-1].split(",")]


def _has(values: ForgottenValues, salt: str, parts: Sequence[str | None]) -> bool:
    if values.caseless:
        return salted_caseless(salt, parts) in values.caseless_hashes
    return salted(salt, parts) in values.hashes
