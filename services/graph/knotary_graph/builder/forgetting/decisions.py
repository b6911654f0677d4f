"""Takes a subject out of decisions. One about it goes, and one about another node stops quoting it."""

from collections.abc import Sequence

from knotary.model.names import fold
from knotary.screening.hashes import salted, salted_caseless
from knotary.screening.subject_words import SubjectWords
from knotary.v1.record_pb2 import Decision, Forgotten, ForgottenValues, ScreenEffect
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
        if any(fold(correction.property) in map(fold, one.properties) for one in places if one.effect):
            if _refers(correction.value, places, forgotten.salt, words):
                correction.ClearField("value")
            others = [one for one in correction.source_values if not _refers(one, places, forgotten.salt, words)]
            correction.source_values[:] = others
    return kept


def _refers(text: str, places: Sequence[ForgottenValues], salt: str, words: SubjectWords) -> bool:
    return any(_has(one, salt, [text]) for one in places) or "key" in words.found_in(text)


def _has(values: ForgottenValues, salt: str, parts: Sequence[str | None]) -> bool:
    if values.caseless:
        return salted_caseless(salt, parts) in values.caseless_hashes
    return salted(salt, parts) in values.hashes
