"""Draws expressions of a given kind, over the variables in scope."""

import datetime
import re
from dataclasses import dataclass

SCALARS = ["integer", "integer", "text", "text", "float", "boolean", "date"]
# <kind> stands for an expression, and <=kind> for a constant. `number` is either kind of number. An integer is never
# divided where it might have become a float: a column has one type, which the interpreter does not know.
FORMS = {
    "integer": "(<integer> + <integer>); (<integer> - <integer>); (<integer> * 2); (<integer> / 7); (<integer> % 3);"
    " abs(<integer>); -(<integer>); size(<text>); size(<list>); size(<integers>); toInteger(<float>);"
    " toInteger(<text>); <date>.year; date_part('month', <date>); (<date> - <date>);"
    " head(<integers>); last(<integers>); <integers>[2]",
    "float": "(<float> + <number>); (<number> - <float>); (<number> * 0.5); (<number> / 4.0); round(<float>);"
    " floor(<float>); ceil(<float>); abs(<float>); toFloat(<integer>); toFloat(<text>)",
    "number": "<integer>; <float>; coalesce(<integer>, <float>); CASE WHEN <boolean> THEN <number> ELSE <number> END",
    "text": "(<text> + <text>); (<text> + ' ' + <text>); toLower(<text>); toUpper(<text>); trim(<text>);"
    " left(<text>, 2); right(<text>, 3); substring(<text>, 2, 3); substring(<text>, 2);"
    " toString(<integer>); toString(<boolean>);"
    " toString(<date>); reverse(<text>); replace(<text>, 'a', 'o'); head(<list>); <list>[-1]",
    "date": "(<date> + 30); date_trunc('month', <date>)",
    "boolean": "(<boolean> AND <boolean>); (<boolean> OR <boolean>); (<boolean> OR <boolean>); (NOT <boolean>);"
    " (NOT <boolean>); (<boolean> XOR <boolean>); (<text> CONTAINS <text>); (<text> STARTS WITH <=text>);"
    " (<text> ENDS WITH <text>); (<text> =~ '(?i)[a-o].*'); (<integer> IN <integers>); (<text> IN <list>);"
    " (<number> IN <=integers>); (<text> IN <=list>); (<number> <> <number>); (<number> >= <=float>)",
    "integers": "[<integer>, <integer>]; range(1, <integer> % 4); (<integers> + <integers>); reverse(<integers>);"
    " tail(<integers>); <integers>[1..2]; list_sort(<integers>)",
    "list": "[<text>, <text>]; split(<text>, ' '); (<list> + <list>); reverse(<list>); <list>[2..]",
    "map": "{a: <integer>, b: <text>}; {b: <text>, a: <integer>}",
}
ITEMS = {"integers": "integer", "list": "text"}


@dataclass(frozen=True)
class Held:
    """What a variable holds. A `bag` is a list in no order. Of the path `hops`, only the length is sure."""

    kind: str
    labels: tuple = ()
    item: "Held | None" = None


def named(name):
    return name if name.isidentifier() else f"`{name}`"


class Expressions:
    """Subclasses give `subquery`."""

    def __init__(self, graph, pick):
        self.graph, self.pick, self.parameters, self.count = graph, pick, {}, 0

    def chance(self, odds):
        return self.pick.random() < odds

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def parameter(self, value):
        self.parameters[name := self.name("p")] = value
        return f"${name}"

    def sample(self, kind):
        """Mostly a value that the graph holds."""
        if kind in ITEMS:
            return [None if self.chance(0.1) else self.sample(ITEMS[kind]) for _ in range(self.pick.randrange(4))]
        if kind == "map":
            return dict(self.pick.sample([("a", self.sample("integer")), ("b", self.sample("text"))], 2))
        places = [(label, name) for label, kinds in self.graph.kinds.items() for name in kinds if kinds[name] == kind]
        label, name = self.pick.choice(places) if places else (None, None)
        members = self.graph.members[label]
        value = self.pick.choice(members).properties[name] if members else None
        spare = {"integer": 3, "float": 29.5, "text": "a", "boolean": True, "date": datetime.date(2024, 2, 29)}
        return spare[kind] if value is None else value

    def written(self, value):
        if isinstance(value, list):
            return f"[{', '.join(map(self.written, value))}]"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{key}: {self.written(part)}' for key, part in value.items())}}}"
        if isinstance(value, datetime.date):
            return f"date('{value}')"
        return "null" if value is None else repr(value)

    def constant(self, kind):
        value = None if self.chance(0.02) else self.sample(kind)
        return self.parameter(value) if self.chance(0.25) else self.written(value)

    def properties(self, held):
        """Those that have one kind under all the labels."""
        kinds = {}
        for label in held.labels:
            for name, kind in self.graph.kinds[label].items():
                kinds[name] = kind if kinds.get(name, kind) == kind else None
        return {named(name): kind for name, kind in kinds.items() if kind in FORMS}

    def reads(self, scope, kind):
        found = [name for name, held in scope.items() if held.kind == kind]
        for name, held in scope.items():
            parts = {"a": "integer", "b": "text"} if held.kind == "map" else self.properties(held)
            if held.kind in ("node", "edge", "map"):
                found += [f"{name}.{key}" for key, of in parts.items() if of == kind]
            if kind == "integer" and held.kind in ("path", "hops", "bag"):
                found += [f"{'size' if held.kind == 'bag' else 'length'}({name})"] * 3
            if kind == "text" and held.kind in ("node", "edge") and self.chance(0.3):
                found.append(f"{'type' if held.kind == 'edge' else 'label'}({name})")
        return found

    def expression(self, scope, kind, depth=2, *, plain=False):
        """`plain` leaves out subqueries and functions of items, which cannot stand within a function of items."""
        if kind == "number" and depth <= 0:
            kind = self.pick.choice(["integer", "float"])

        def part(of, within=scope, plain=plain):
            return self.expression(within, of, depth - 1 - self.chance(0.5), plain=plain)

        if kind == "boolean" and self.chance(0.9 if depth <= 0 else 0.45):
            return self.comparison(scope, part)
        if depth <= 0:
            reads = self.reads(scope, kind)
            return self.pick.choice(reads) if reads and self.chance(0.85) else self.constant(kind)
        if not plain and self.chance(0.3) and (special := self.special(scope, kind, part)):
            return special
        if self.chance(0.2) and kind != "number":
            return self.choice(scope, kind, part)
        form = self.pick.choice(FORMS[kind].split("; "))
        return re.sub(r"<(=?)(\w+)>", lambda gap: self.constant(gap[2]) if gap[1] else part(gap[2]), form)

    def comparison(self, scope, part):
        elements = [(name, held) for name, held in scope.items() if held.kind in ("node", "edge", "path")]
        if elements and self.chance(0.15):
            name, held = self.pick.choice(elements)
            tests = [f"{name} IS NULL", f"{name} IS NOT NULL"]
            if held.kind != "path":
                tests += [f"{name}:{named(self.pick.choice(held.labels))}"]
                tests += [
                    f"{name} {self.pick.choice(['=', '<>', '<>'])} {other}"
                    for other, of in elements
                    if of.kind == held.kind and other != name
                ] * 2
                tests += [
                    f"{name} IN {other}"
                    for other, of in scope.items()
                    if of.kind == "bag" and of.item.kind == held.kind
                ] * 5
            return f"({self.pick.choice(tests)})"
        kind = self.pick.choice(
            [kind for kind in SCALARS if kind != "boolean" and self.reads(scope, kind)] or ["integer"]
        )
        if self.chance(0.2):
            return f"({part(kind)} IS {self.pick.choice(['NULL', 'NOT NULL'])})"
        sign = self.pick.choice(["=", "=", "<>", "<", "<=", ">", ">="])
        return f"({part(kind)} {sign} {self.constant(kind) if self.chance(0.5) else part(kind)})"

    def choice(self, scope, kind, part):
        otherwise = f" ELSE {part(kind)}" if self.chance(0.7) else ""
        if kind == "integer" and self.chance(0.3):
            divisor = part("integer")
            return f"CASE WHEN {divisor} = 0 THEN 0 ELSE {part(kind)} / {divisor} END"
        if self.chance(0.35):
            return f"coalesce({part(kind)}, {part(kind)})"
        subject = self.pick.choice(["", "", "text", "integer"])
        whens = [self.constant(subject) if subject else part("boolean") for _ in range(self.pick.choice([1, 1, 2]))]
        branches = " ".join(f"WHEN {when} THEN {part(kind)}" for when in whens)
        return f"CASE {part(subject) if subject else ''} {branches}{otherwise} END"

    def special(self, scope, kind, part):
        """A subquery, or a function of each item of a list."""
        if kind in ("boolean", "integer") and self.chance(0.6):
            return self.subquery(scope, counted=kind == "integer")
        if kind not in ("boolean", "integer", *ITEMS):
            return None
        items, held = self.items(scope, part, ordered=kind in ITEMS)
        inner = scope | {(name := self.name("x")): held}
        if self.chance(0.5):
            inner = {name: held}
        each, condition = f"{name} IN {items}", part("boolean", inner, plain=True)
        if kind == "boolean":
            return f"{self.pick.choice(['all', 'any', 'none', 'single'])}({each} WHERE {condition})"
        if kind == "integer":
            return f"size([{each} WHERE {condition}])"
        return f"[{each}{f' WHERE {condition}' * self.chance(0.5)} | {part(ITEMS[kind], inner, plain=True)}]"

    def items(self, scope, part, *, ordered):
        """A list, and what each of its items is."""
        lists = [(name, held.item) for name, held in scope.items() if held.kind == "bag" and not ordered]
        for name, held in scope.items():
            if held.kind == "path":
                lists += [(f"nodes({name})", held.item), (f"relationships({name})", Held("edge", held.labels))]
        if lists and self.chance(0.8):
            return self.pick.choice(lists)
        kind = self.pick.choice(list(ITEMS))
        return part(kind), Held(ITEMS[kind])
