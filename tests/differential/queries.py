"""Draws whole queries, each with only one right answer: a LIMIT always follows an order that has no ties."""

import random
from dataclasses import dataclass

from differential.expressions import SCALARS, Expressions, Held, named


@dataclass(frozen=True)
class Question:
    """`bags` are the places of the columns that hold lists in no order."""

    cypher: str
    parameters: dict
    ordered: bool = False
    bags: tuple = ()


def question(graph, seed):
    return Queries(graph, random.Random(seed)).query()


class Queries(Expressions):
    def query(self):
        if self.chance(0.06):
            kinds = self.pick.choices([*SCALARS, "number"], k=self.pick.randint(1, 3))
            arms = []
            for _ in range(2):
                text, scope = self.reading()
                items = [f"{self.expression(scope, kind, self.chance(0.3))} AS c{at}" for at, kind in enumerate(kinds)]
                arms.append(f"{text} RETURN {', '.join(items)}")
            return Question(self.pick.choice([" UNION ", " UNION ALL "]).join(arms), self.parameters)
        text, scope = self.long_pattern() if self.chance(0.15) else self.reading()
        if self.chance(0.05):
            kind = self.pick.choice(SCALARS)
            order = f"ORDER BY k{self.pick.choice(['', ' DESC'])}, v{self.cut()}"
            keys = f"{self.expression(scope, kind, 0)} AS k, {self.expression(scope, 'text', 0)} AS v"
            grouped = self.pick.choice(["", "v, "])
            return Question(f"{text} WITH {keys} {order} RETURN {grouped}collect(k) AS ks", self.parameters)
        items, scope, ordered = self.projection(scope, last=True)
        bags = tuple(at for at, held in enumerate(scope.values()) if held.kind == "bag")
        return Question(f"{text} RETURN {items}", self.parameters, ordered, bags)

    def reading(self):
        clauses, scope = [], {}
        for at in range(self.pick.choice([1, 1, 2, 2, 2, 3, 3, 4])):
            kind = self.pick.choices(
                ["MATCH", "OPTIONAL MATCH", "WITH", "UNWIND"], [3, 3, 5, 1] if at else [30, 1, 0, 2]
            )[0]
            if kind == "WITH" and scope:
                text, scope, _ = self.projection(scope, last=False)
                text += self.where(scope, 0.3)
            elif kind in ("UNWIND", "WITH"):
                kind, (text, scope) = "UNWIND", self.unwinding(scope)
            else:
                text, scope = self.matching(scope)
            clauses.append(f"{kind} {text}")
        return " ".join(clauses), scope

    def long_pattern(self):
        """Many edges and plain filters, which give the engine's planner the most to choose from."""
        text, scope = self.path({}, self.pick.choice([2, 3, 3, 4]))
        for joiner in self.pick.choices([",", " MATCH", " OPTIONAL MATCH"], k=self.pick.choice([0, 1, 1, 2])):
            if joiner != "," and self.chance(0.5):
                text += self.where(scope, 1, depth=0)
            more, scope = self.path(scope, self.pick.choice([1, 2, 2, 3]))
            text += f"{joiner} {more}"
        return f"MATCH {text}{self.where(scope, 0.8, depth=0)}", scope

    def where(self, scope, odds, depth=2):
        if not self.chance(odds):
            return ""
        count = self.pick.choice([1, 1, 1, 2])
        return " WHERE " + " AND ".join(
            self.expression(scope, "boolean", self.pick.randint(0, depth)) for _ in range(count)
        )

    def unwinding(self, scope):
        if self.chance(0.2):
            maps = [self.sample("map") for _ in range(3)]
            items, held = self.parameter(maps) if self.chance(0.6) else self.written(maps), Held("map")
        else:
            items, held = self.items(scope, lambda kind: self.expression(scope, kind, 1), ordered=False)
        return f"{items} AS {(name := self.name('u'))}", scope | {name: held}

    def subquery(self, scope, *, counted):
        if not counted and self.chance(0.4) and any(held.kind == "node" for held in scope.values()):
            return f"({self.path(scope, hops=1, naming=False)[0]})"
        text, inner = self.path(scope, self.pick.choice([0, 1, 1, 1, 1, 2]), whole=True)
        return f"{'COUNT' if counted else 'EXISTS'} {{ MATCH {text}{self.where(inner, 0.5, depth=1)} }}"

    def matching(self, scope):
        paths = []
        for _ in range(self.pick.choice([1, 1, 1, 1, 2])):
            text, scope = self.path(scope, self.pick.choice([0, 0, 1, 1, 1, 1, 2, 2, 3]), whole=True)
            paths.append(text)
        return ", ".join(paths) + self.where(scope, 0.45), scope

    def path(self, scope, hops, *, naming=True, whole=False):
        scope, known = dict(scope), [name for name, held in scope.items() if held.kind == "node"]
        is_named, before = whole and self.chance(0.15), set(scope)
        first = self.pick.choice(known) if known and self.chance(0.85) else None
        at = scope[first].labels[0] if first else self.pick.choice(self.graph.entities)
        text, labels, sure = self.node(scope, (at,), first, naming=naming, start=True), set(), True
        for _ in range(hops):
            ways = [(">", label, end) for start, label, end in self.graph.routes if start == at]
            ways += [("<", label, start) for start, label, end in self.graph.routes if end == at]
            if not ways:
                break
            arrow, label, end = self.pick.choice(ways)
            edge, ends, held = self.edge(scope, at, arrow, label, end, naming=naming)
            again = [name for name, of in scope.items() if of.kind == "node" and end == of.labels[0]]
            text += edge + self.node(
                scope, ends, self.pick.choice(again) if again and self.chance(0.2) else None, naming=naming
            )
            at, labels, sure = end, labels | {label}, sure and held.kind != "hops"
        if is_named and labels:
            nodes = Held(
                "node", tuple(sorted({end for route in self.graph.routes if route[1] in labels for end in route[::2]}))
            )
            for name in [one for one in scope if one not in before and scope[one].kind == "node"]:
                if f"({name}:" not in text:  # In a named path, a node without a label keeps every label's types.
                    scope[name] = Held("node", tuple(dict.fromkeys([*scope[name].labels, *self.graph.entities])))
            scope[name := self.name("path")] = Held("path" if sure else "hops", tuple(sorted(labels)), nodes)
            text = f"{name} = {text}"
        return text, scope

    def node(self, scope, labels, again, *, naming, start=False):
        """The first of the labels is the one that the path goes on from."""
        label = f":{named(labels[0])}"
        if again:
            return f"({again}{label * self.chance(0.15)})"
        if self.chance(0.06 if start else 0.3):
            label, labels = (
                "",
                (labels[0], *(one for one in self.graph.entities if one != labels[0])) if start else labels,
            )
        else:
            labels = labels[:1]
        held, name = Held("node", labels), self.name("n") if naming and self.chance(0.9) else ""
        wanted = self.wanted(scope, held) if self.chance(0.08) else ""
        members = self.graph.members[labels[0]]
        if start and label and members and self.chance(0.8 if len(members) > 1000 else 0.1):
            key = self.graph.key(labels[0])
            value = self.pick.choice(members).properties[key]
            wanted = f" {{{named(key)}: {self.parameter(value) if self.chance(0.5) else self.written(value)}}}"
        if name:
            scope[name] = held
        return f"({name}{label}{wanted})"

    def wanted(self, scope, held):
        kinds = [(name, kind) for name, kind in self.properties(held).items() if kind in SCALARS]
        if not kinds:
            return ""
        name, kind = self.pick.choice(kinds)
        return f" {{{name}: {self.expression(scope, 'number' if kind == 'integer' else kind, 0, plain=True)}}}"

    def edge(self, scope, at, arrow, label, end, *, naming):
        """Its text, the labels that its far node can have, and what its variable holds."""
        every = sorted({route[1] for route in self.graph.routes})
        labels = self.pick.choices([[label], sorted({label, self.pick.choice(every)}), every], [10, 1, 1])[0]
        detail = "" if labels is every else ":" + "|".join(map(named, labels))
        arrow = "" if self.chance(0.15) else arrow
        held, name = Held("edge", tuple(labels)), self.name("r") if naming and self.chance(0.4) else ""
        if self.chance(0.17):
            mode = self.pick.choice(["", "", "", "", "TRAIL", "ACYCLIC", "SHORTEST", "ALL SHORTEST"])
            least = 1 if "SHORTEST" in mode else self.pick.choice([0 if arrow else 1, 1, 1, 1, 2])
            detail += f"* {mode} {least}..{self.pick.randint(max(least, 1), 3)}"
            if (reads := self.reads({"e": held}, "integer")) and self.chance(0.2):
                detail += f" (e, v | WHERE {self.pick.choice(reads)} > {self.written(self.sample('integer'))})"
            name, held = "", Held("hops" if mode == "SHORTEST" else "walk")
        elif self.chance(0.05):
            detail += self.wanted({}, held)
        if name:
            scope[name] = held
        others = {side for route in self.graph.routes if route[1] in labels for side in route[::2]} | {at}
        ends = (end, *sorted(others - {end})) if held.kind != "edge" or len(labels) > 1 or not arrow else (end,)
        ends += tuple(r[2 if arrow == ">" else 0] for r in self.graph.routes if r[1] == label and len(ends) == 1)
        return f"{'<' * (arrow == '<')}-[{name}{detail}]-{'>' * (arrow == '>')}", tuple(dict.fromkeys(ends)), held

    def projection(self, scope, *, last):
        """Its text, the new scope, and whether the rows are in order."""
        grouped, distinct = self.chance(0.45), self.chance(0.15)
        after, items = {}, []
        passable = [name for name, held in scope.items() if self.can_pass(held, last=last, as_key=grouped or distinct)]
        for name in self.pick.sample(
            passable, min(len(passable), self.pick.choice([0, 0, 0, 1] if last else [0, 1, 1, 2, 3]))
        ):
            after[alias := self.name("a") if self.chance(0.1) else name] = scope[name]
            items.append((name, alias))
        for _ in range(self.pick.randint(0 if items or grouped else 1, 2 if grouped or not last else 3)):
            kind = self.pick.choice([*SCALARS * 2, "number", "integers", "list", "map"])
            after[alias := self.name("v")] = Held(kind)
            items.append((self.expression(scope, kind, self.pick.choice([0, 0, 0, 1, 1, 2])), alias))
        for _ in range(self.pick.randint(1, 3) * grouped):
            text, held = self.aggregate(scope)
            after[alias := self.name("g")] = held
            items.append((text, alias))
        distinct = distinct and all(held.kind != "bag" for held in after.values())
        keys = self.order(after, items) if self.chance(0.4) else []
        if keys and not (grouped or distinct) and self.chance(0.4):
            keys.insert(0, self.expression(scope, self.pick.choice(SCALARS), self.pick.randint(0, 1)))
        order = " ORDER BY " + ", ".join(key + " DESC" * self.chance(0.4) for key in keys) + self.cut() if keys else ""
        listed = [
            text if text == alias or (last and not keys and len(items) == 1) else f"{text} AS {alias}"
            for text, alias in items
        ]
        return "DISTINCT " * distinct + ", ".join(listed) + order, after, bool(keys)

    def can_pass(self, held, *, last, as_key):
        if held.kind in ("hops", "path", "bag"):
            whole = held.kind == "bag" or (held.kind == "path" and held.labels == ("KNOWS",))
            return not as_key and (whole or not last)
        return True

    def order(self, after, items):
        """Keys that leave no ties between rows that differ, or none if there are no such keys."""
        keys = []
        for text, alias in self.pick.sample(items, len(items)):
            held = after[alias]
            if held.kind == "node" and len(held.labels) == 1:
                keys.append(f"{alias}.{named(self.graph.key(held.labels[0]))}")
            elif held.kind in (*SCALARS, "number"):
                keys.append(text if self.chance(0.2) and "(" in text and "{" not in text else alias)
            elif text == alias or not alias.startswith("g"):  # Only a new aggregate follows from the other items.
                return []
        return keys

    def cut(self):
        counts = [self.pick.randint(1, 3), self.pick.choice([0, 1, 1, 2, 3, 5, 10, 3000])]
        skip, limit = (self.parameter(count) if self.chance(0.15) else count for count in counts)
        return f" SKIP {skip}" * self.chance(0.25) + f" LIMIT {limit}" * self.chance(0.6)

    def aggregate(self, scope):
        once = "DISTINCT " * self.chance(0.25)
        function = self.pick.choice(
            ["count", "count", "count", "sum", "sum", "avg", "min", "max", "collect", "collect"]
        )
        elements = [name for name, held in scope.items() if held.kind in ("node", "edge")]
        if function in ("count", "collect") and elements and self.chance(0.4):
            held = scope[argument := self.pick.choice(elements)]
        else:
            held = Held(self.pick.choice(["integer", "float", "number"] if function in ("sum", "avg") else SCALARS))
            argument = self.expression(scope, held.kind, self.pick.choice([0, 0, 0, 1]))
        text = "count(*)" if function == "count" and self.chance(0.4) else f"{function}({once}{argument})"
        held = {"count": Held("integer"), "avg": Held("float"), "collect": Held("bag", item=held)}.get(function, held)
        if function == "avg":  # Rounded to a float that adds up exactly.
            return f"floor({text} * 4 + 0.01) / 4", held
        if held.kind == "integer" and self.chance(0.25):
            forms = ["{} + count(*)", "coalesce({}, 0)", "CASE WHEN count(*) = 0 THEN 0 ELSE 100 * {} / count(*) END"]
            return self.pick.choice(forms).format(text), held
        return (f"size({text})", Held("integer")) if held.kind == "bag" and self.chance(0.2) else (text, held)
