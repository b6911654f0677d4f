"""Gives a short name that the documents define, one way only, to that organisation in all of them."""

from knotary.tables.sql import literal
from knotary.tables.workbench import Workbench
from knotary_extraction.rules.organisations.defined_names import DEFINED_NAME


def link_defined_names(bench: Workbench, matches: str, organisation: str) -> None:
    """Links the uses of each such name in the table of matches, and drops the words that nothing defines.

    Definitions that only put words before the shortest, as "UK Oban Pilots Guild" does, are the same way.
    """
    entity, possible = literal(organisation), f"(rule = {literal(DEFINED_NAME)} and entity is null)"
    defined = bench.temporary(f"""
        with definition as (
            select distinct short, key, name, entity, substr(key[1], len('name:') + 1) as words
            from {matches} where short is not null),
        shortest as (
            from definition where entity = {entity}
            qualify row_number() over (partition by short order by len(words), words, name) = 1)
        select short, shortest.key, shortest.name from shortest join definition using (short)
        group by all having bool_and(ends_with(' ' || definition.words, ' ' || shortest.words))""")
    bench.run(f"""update {matches} used set entity = {entity}, key = defined.key, name = defined.name
        from {defined} defined where used.name = defined.short and (entity = {entity} or {possible})""")
    bench.run(f"delete from {matches} where {possible}")
    bench.drop(defined)
