"""Answers a parsed query in the plainest way: a row is a dict, and a pattern is tried edge by edge."""

from differential.functions import AGGREGATES, LENIENT, OVER_ITEMS, STRICT, Route
from differential.graphs import Element
from knotary_graph.cypher.syntax.tree import LITERALS, Match, Unwind

GROUP = object()


class TooMuchWorkError(Exception):
    pass


def frozen(value):
    if isinstance(value, dict):
        return tuple(sorted((key, frozen(part)) for key, part in value.items()))
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def distinct(values):
    return list({frozen(value): value for value in values}.values())


class Interpreter:
    def __init__(self, graph, parameters, steps):
        self.graph, self.parameters, self.steps = graph, parameters, steps

    def query(self, query):
        rows = [row for arm in query.arms for row in self.arm(arm)]
        return distinct(rows) if len(query.arms) > 1 and not query.keeps_repeats else rows

    def arm(self, clauses):
        rows = [{}]
        for clause in clauses:
            if isinstance(clause, Match):
                nothing = dict.fromkeys(clause.introduced)
                rows = [one for row in rows for one in self.matches(clause, row) or [nothing | row] * clause.optional]
            elif isinstance(clause, Unwind):
                rows = [row | {clause.name: item} for row in rows for item in self.value(clause.items, row) or []]
            else:
                rows = self.projected(clause, rows)
        return [list(row.values()) for row in rows]

    def projected(self, clause, rows):
        names = [
            item.alias or (item.expression.value if item.expression.op == "VARIABLE" else at)
            for at, item in enumerate(clause.items)
        ]
        if clause.aggregates:
            keys = [
                one.expression for one in clause.items if one.expression.ops.isdisjoint([*AGGREGATES, "count_star"])
            ]
            groups = {} if keys else {(): []}
            for row in rows:
                groups.setdefault(frozen([self.value(key, row) for key in keys]), []).append(row)
            rows = [(group[0] if group else {}) | {GROUP: group} for group in groups.values()]
        pairs = [
            (
                row,
                (row if clause.star else {})
                | {name: self.value(item.expression, row) for name, item in zip(names, clause.items, strict=True)},
            )
            for row in rows
        ]
        if clause.distinct:
            pairs = list({frozen(list(after.values())): (before, after) for before, after in pairs}.values())
        for sort in reversed(clause.order):
            pairs.sort(key=lambda pair, key=sort.key: self.rank(key, pair[0] | pair[1]), reverse=sort.descending)
        skip, limit = (count and self.value(count, {}) for count in (clause.skip, clause.limit))
        return [row for _, row in pairs[skip:][:limit] if self.holds(clause.where, row)]

    def rank(self, key, row):
        value = self.value(key, row)
        return value is None, value

    def holds(self, conditions, row):
        return all(self.value(condition, row) for condition in conditions)

    def spend(self):
        self.steps -= 1
        if self.steps < 0:
            raise TooMuchWorkError

    def matches(self, match, row):
        rows = [row]
        for path in match.paths:
            rows = [longer for one in rows for longer in self.along(path, one)]
        return [one for one in rows if self.holds(match.where, one)]

    def along(self, path, row):
        first = path.nodes[0]
        everything = (node for label in first.labels or self.graph.entities for node in self.graph.members[label])
        starts = [row[first.variable.value]] if first.variable.value in row else everything
        found = [(bound, Route((node,), ())) for node in starts if (bound := self.bound(first, node, row)) is not None]
        for edge, node in zip(path.edges, path.nodes[1:], strict=True):
            found = [
                (bound, Route(route.nodes + part.nodes[1:], route.edges + part.edges))
                for one, route in found
                for part in self.routes(edge, route.nodes[-1], one)
                if (bound := self.bound(node, part.nodes[-1], one | self.edge_variable(edge, part))) is not None
            ]
        return [one | {path.variable.value: route} if path.variable.value else one for one, route in found]

    def edge_variable(self, edge, part):
        if not edge.variable.value:
            return {}
        return {edge.variable.value: Route(part.nodes[1:-1], part.edges) if edge.walk else part.edges[0]}

    def bound(self, pattern, node, row):
        name = pattern.variable.value
        if node is None or row.get(name, node) is not node or not self.fits(pattern, node, row):
            return None
        return row | {name: node} if name else row

    def fits(self, pattern, element, row):
        self.spend()
        if pattern.labels and element.label not in pattern.labels:
            return False
        wanted = self.value(pattern.properties, row) if pattern.properties else {}
        return all(value is not None and element.properties.get(key) == value for key, value in wanted.items())

    def steps_from(self, pattern, node, row):
        steps = [(edge, edge.ends[1]) for edge in node.leaving if pattern.arrow != "<"]
        steps += [(edge, edge.ends[0]) for edge in node.arriving if pattern.arrow != ">"]
        return [(edge, end) for edge, end in steps if self.fits(pattern, edge, row)]

    def routes(self, pattern, start, row):
        walk = pattern.walk
        least, most = (walk.least, walk.most) if walk else (1, 1)
        routes = last = [Route((start,), ())]
        for _ in range(most):
            last = [
                Route((*route.nodes, end), (*route.edges, edge))
                for route in last
                for edge, end in self.steps_from(pattern, route.nodes[-1], row)
                if not (walk and walk.where) or self.value(walk.where, {walk.names[0]: edge})
            ]
            routes = routes + last
        routes = [route for route in routes if len(route.edges) >= least]
        mode = walk.mode if walk else ""
        if mode == "TRAIL":
            return [route for route in routes if len(set(route.edges)) == len(route.edges)]
        if mode == "ACYCLIC":
            return [route for route in routes if len(set(route.nodes[1:-1])) == len(route.nodes[1:-1])]
        if "SHORTEST" not in mode:
            return routes
        best = {route.nodes[-1]: route for route in reversed(routes) if route.nodes[-1] is not start}
        if mode == "SHORTEST":
            return list(best.values())
        return [one for one in routes if one.nodes[-1] in best and len(one.edges) == len(best[one.nodes[-1]].edges)]

    def value(self, expression, row):
        self.spend()
        op, args, own = expression.op, expression.args, expression.value
        if op in LITERALS.values():
            return own
        if op in ("VARIABLE", "PARAMETER"):
            return (row if op == "VARIABLE" else self.parameters)[own]
        if op in ("EXISTS", "COUNT"):
            return (bool if op == "EXISTS" else len)(self.matches(own, row))
        if op == "CASE":
            taken = next((at + 1 for at in range(0, len(args) - 1, 2) if self.value(args[at], row)), -1)
            return self.value(args[taken], row)
        if op == "count_star":
            return len(row[GROUP])
        if op in AGGREGATES:
            values = [value for one in row[GROUP] if (value := self.value(args[0], one)) is not None]
            return AGGREGATES[op](distinct(values) if own else values)
        if op in OVER_ITEMS:
            if (items := self.value(args[0], row)) is None:
                return None
            return OVER_ITEMS[op](items, [self.value(args[1].args[0], row | {args[1].value[0]: one}) for one in items])
        return self.applied(op, own, [self.value(one, row) for one in args])

    def applied(self, op, own, values):
        if op == "MAP":
            return dict(zip(own, values, strict=True))
        if op in LENIENT:
            return LENIENT[op](*values)
        if any(value is None for value in values):
            return None
        if op == "HAS LABEL":
            return values[0].label in own
        if op != "PROPERTY":
            return STRICT[op](*values)
        owner = values[0].properties if isinstance(values[0], Element) else values[0]
        return owner.get(own) if isinstance(owner, dict) else getattr(owner, own)
