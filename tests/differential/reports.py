"""Plain reports over all of a large graph: the engine sorts, groups and cuts thousands of rows otherwise than a few."""

import random

from differential.queries import Question

# Each pattern binds `p`, and gives more values of its own.
PATTERNS = {
    "MATCH (p:Person)": [],
    "MATCH (p:Person) WHERE p.age > 1": [],
    "MATCH (p:Person)-[r:KNOWS]->(q)": ["q.name", "q.age", "r.since", "r.weight"],
    "MATCH (p:Person)-[r:KNOWS]-(q)": ["q.city", "q.born", "r.since"],
    "MATCH (p:Person)-[r:WORKS_AT]->(c)": ["c.name", "c.id", "c.founded", "r.role", "r.salary"],
    "MATCH (p:Person) OPTIONAL MATCH (p)-[r:WORKS_AT]->(c)": ["c.name", "c.id", "c.founded", "r.role"],
    "MATCH (c:Company)<-[:WORKS_AT]-(p)-[:BOUGHT]->(s)": ["c.city", "c.id", "s.item", "s.price", "s.day"],
    "MATCH (p:Person) UNWIND p.tags AS tag": ["tag", "size(tag)"],
}
VALUES = [
    *(f"p.{name}" for name in ("id", "name", "city", "age", "score", "born", "active")),
    *("p.name + p.city", "toString(p.age)", "p.age - p.id", "size(p.tags)", "label(p)", "null", "1"),
    *("CASE WHEN p.id > 13490 THEN p.id END", "CASE WHEN p.id % 4000 = 1 THEN p.name END"),
]
CUTS = ["", "", " LIMIT 5", " LIMIT 20", " LIMIT 4000", " SKIP 3000 LIMIT 10", " SKIP 7"]


def report(seed):
    pick = random.Random(seed)
    pattern = pick.choice(list(PATTERNS))
    values = VALUES + 3 * PATTERNS[pattern]
    items = list(dict.fromkeys(pick.sample(values, pick.choice([1, 2, 2, 3, 3, 4]))))
    distinct = "DISTINCT " * (pick.random() < 0.2)
    if not distinct and pick.random() < 0.5:
        totals = ["count(*)", "sum(p.age)", "sum(p.score)", "count(DISTINCT p)"]
        for value in pick.sample([one for one in values if one != "null"], 3):
            totals += [f"min({value})", f"max({value})", f"count({value})", f"count(DISTINCT {value})"]
        items = items[pick.random() < 0.1 :] + pick.sample(totals, pick.choice([1, 1, 2, 3]))
    names = [f"v{at}" for at in range(len(items))]
    listed = distinct + ", ".join(f"{item} AS {name}" for item, name in zip(items, names, strict=True))
    order = ", ".join(name + pick.choice(["", " DESC"]) for name in pick.sample(names, len(names))) + pick.choice(CUTS)
    if pick.random() < 0.3:
        return Question(f"{pattern} WITH {listed} ORDER BY {order} RETURN {', '.join(names)}", {}, ordered=True)
    return Question(f"{pattern} RETURN {listed} ORDER BY {order}", {}, ordered=True)
