"""What a person's node rests on, and which correspondents use the name of a person who has no address."""

import pyarrow as pa

from knotary.tables.workbench import Workbench
from knotary_extraction.rules.person_names import full_name_id

# A person's `basis`, from the columns `id` and `email`. It reads what `person_id` writes.
BASIS = """case when email is null and starts_with(id, 'name:') then 'name'
    when email is null and regexp_matches(id, '#[0-9a-f]{16}$') then 'document' else 'address' end"""


def namesakes(bench: Workbench, sightings: str) -> str:
    """Pairs each person of basis `address` (`id`) with the id that a name of theirs has without one (`namesake`).

    Takes the sightings of persons, with `id`, `email` and `name`. A pair cites where the address uses the name.
    """
    addressed = f"(from {sightings} where {BASIS} = 'address' and name is not null)"
    names = [name for (name,) in bench.rows(f"select distinct name from {addressed}")]
    columns = {"name": names, "namesake": list(map(full_name_id, names))}
    ids = bench.append(None, pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))))
    return f"(select namesake, id, _record, _line from {addressed} join {ids} using (name))"
