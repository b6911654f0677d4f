"""Runs the built-in rules over a document, the surest first. No two names overlap."""

from knotary_extraction.document import Document, Mailbox, Mention
from knotary_extraction.rules.assets import find_assets
from knotary_extraction.rules.events import find_events
from knotary_extraction.rules.known_persons import KnownPersons
from knotary_extraction.rules.organisations.context import by_context
from knotary_extraction.rules.organisations.defined_names import possible_short_names, with_definition
from knotary_extraction.rules.organisations.definitions import by_definition
from knotary_extraction.rules.organisations.institutions import by_institution_word
from knotary_extraction.rules.organisations.legal_forms import by_legal_form
from knotary_extraction.rules.organisations.short_names import short_names
from knotary_extraction.rules.organisations.teams import by_team_name
from knotary_extraction.rules.persons import find_persons
from knotary_extraction.rules.quoting import own_words
from knotary_extraction.rules.signatures import find_signature
from knotary_extraction.rules.words import Taken, Words


def recognise(document: Document) -> list[Mention]:
    texts = own_words(document)
    found = _in_text(document, texts["text"])
    if subject := texts.get("name"):
        # A subject may have a capital on every word, so capitals there say nothing.
        taken = Taken(len(subject))
        in_subject = [*find_assets(subject, taken), *possible_short_names(Words(subject, taken))]
        found += [one._replace(property="name") for one in in_subject]
    return found


def _in_text(document: Document, text: str) -> list[Mention]:
    invited = [one for one in document.found if one.end <= len(text)]
    taken, persons = Taken(len(text), (one for one in invited if one.entity == "Person")), KnownPersons(document)
    found = list(find_assets(text, taken))
    words = Words(text, taken)
    for rules in ((by_legal_form, by_institution_word), (by_definition, by_team_name), (by_context,)):
        organisations = [with_definition(words, one) for rule in rules for one in rule(words)]
        found += [*organisations, *short_names(words, organisations)]
    signature = find_signature(document)
    if signature and taken.is_free(signature.start, signature.end):
        found.append(taken.take(signature))
        persons.add(Mailbox(signature.email, signature.name))
    found += find_persons(document.id, words, persons)
    meetings = Taken(len(text), invited)
    events = [one for one in find_events(document.id, text, found) if meetings.is_free(one.start, one.end)]
    return sorted([*invited, *found, *events, *possible_short_names(words)], key=lambda one: one.start)
