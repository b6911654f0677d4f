"""Random rows, crosswalks and decisions, through the real services, against a plain union-find.

Many small cases share each build. Their keys and values have the case's number, so that they never meet.
"""

import itertools
import random
from collections import defaultdict

from deciding import decide

MODEL = """
    sources: {billing: billing.csv, crm: crm.csv, pairs: pairs.csv, clusters: clusters.csv, uses: uses.csv}
    entities:
      Firm:
        key: id
        imports: [{from: billing}, {from: crm}]
        same:
          - {by: email, match: caseless, max_shared: 3}
          - {by: [town, phone]}
          - {from: pairs, keys: [a, b]}
          - {from: clusters, keys: [id], by: cluster}
        prefer: {town: [billing]}
      Use: {from: uses, key: [user, used]}
    relationships:
      USES: {through: Use, from: {entity: Firm, via: user}, to: {entity: Firm, via: used}, properties: []}
"""
COLUMNS = {"billing": "id,email,town,phone", "crm": "id,email,town,phone"}
COLUMNS |= {"pairs": "a,b", "clusters": "id,cluster", "uses": "user,used"}
CASES, DECIDED_CASES = 400, 15


def random_tables(pick):
    tables = {name: set() for name in COLUMNS}
    for case in range(CASES):
        keys = [f"{case}{system}{n}" for system in "bc" for n in range(4)]  # Not all get a row.
        for key in keys[:1] + pick.sample(keys[1:], pick.randint(2, 7)):
            cells = (pick.choice(options) for options in ("aAbBcd   ", "xy ", "123  "))
            tables["billing" if "b" in key else "crm"].add((key, *(f"{case}{c}" if c != " " else "" for c in cells)))
        for name, most in (("pairs", 2), ("uses", 5)):
            tables[name] |= {(pick.choice(keys), pick.choice(keys)) for _ in range(pick.randint(0, most))}
        tables["clusters"] |= {(key, f"{case}/{pick.randint(1, 2)}") for key in pick.sample(keys, pick.randint(0, 3))}
    return {name: sorted(rows) for name, rows in tables.items()}


def random_decisions(pick, tables):
    for case in range(DECIDED_CASES):
        keys = [row[0] for row in tables["billing"] + tables["crm"] if row[0][:-2] == str(case)]
        for kind in pick.choices(["merge", "merge", "split", "correct"], k=3):
            key, other = pick.sample(keys, 2)
            yield kind, key, {"merge": other, "split": None, "correct": pick.choice([f"{case}a", f"{case}z", ""])}[kind]


def expected_graph(tables, decisions):
    rows = {key: {"email": e, "town": t, "phone": p} for key, e, t, p in tables["billing"] + tables["crm"]}
    split, merges = set(), []
    for kind, key, given in decisions:
        if kind == "correct":
            rows[key]["email"] = given
        elif kind == "merge":
            merges.append((key, given))
        else:
            split.add(key)
            merges = [pair for pair in merges if key not in pair]

    sharing = defaultdict(list)
    for key, row in rows.items():
        sharing["email", row["email"].lower()].append(key)
        sharing["town", row["town"], row["phone"]].append(key)
    for key, cluster in tables["clusters"]:
        sharing["cluster", cluster].append(key)
    groups = [keys for value, keys in sharing.items() if all(value) and (value[0] != "email" or len(keys) <= 3)]
    links = [*tables["pairs"], *(pair for keys in groups for pair in itertools.combinations(keys, 2))]
    parent = {key: key for key in rows}

    def root(key):
        return key if parent[key] == key else root(parent[key])

    for one, other in [pair for pair in links if set(pair) <= rows.keys() - split] + merges:
        parent[root(one)] = root(other)
    members = defaultdict(list)
    for key in sorted(rows):
        members[root(key)].append(key)

    nodes, node_of = [], {}
    for keys in members.values():
        named = [into for _, into in merges if into in keys]
        head = named[-1] if named else min([key for key in keys if "c" in key] or keys)
        node_of |= dict.fromkeys(keys, head)

        def first(name, system, keys=keys, head=head):
            ordered = sorted(keys, key=lambda key: (system not in key, key != head, key))
            return next((rows[key][name] for key in ordered if rows[key][name]), None)

        corrected = [given or None for kind, key, given in decisions if kind == "correct" and key in keys]
        email = corrected[-1] if corrected else first("email", "c")
        nodes.append((head, keys, email, first("town", "b"), first("phone", "c")))
    edges = {(node_of[a], node_of[b]) for a, b in tables["uses"] if a in rows and b in rows}
    return sorted(nodes, key=repr), sorted(edges, key=repr)


def graph_of(project):
    return (
        project.rows("MATCH (f:Firm) RETURN f.id, f._keys, f.email, f.town, f.phone"),
        project.rows("MATCH (a:Firm)-[:USES]->(b:Firm) RETURN a.id, b.id"),
    )


def test_nodes_and_edges_are_those_of_a_union_find_in_any_order_of_rows(p):
    pick = random.Random(19)
    tables = random_tables(pick)

    def build_shuffled(**card):
        for name, rows in tables.items():
            p.write(f"{name}.csv", "\n".join([COLUMNS[name], *map(",".join, pick.sample(rows, len(rows))), ""]))
        return p.build(**card)["digest"]

    p.model(MODEL)
    undecided = build_shuffled()
    assert graph_of(p) == expected_graph(tables, [])
    assert build_shuffled(clear_staging=True, clear_graph=True) == undecided

    decisions, records = list(random_decisions(pick, tables)), []
    for kind, key, given in decisions:
        more = {"merge": {"into": given}, "split": {}, "correct": {"email": given}}[kind]
        records.append(decide(p, kind, "Firm", key, **more))
    build_shuffled()
    assert graph_of(p) == expected_graph(tables, decisions)
    for record in records:
        p.session.ledger().retract(record)
    assert build_shuffled() == undecided
