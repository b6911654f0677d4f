"""Asks the questions in processes of their own, so that a query that crashes the engine fails alone."""

import multiprocessing
import signal
from decimal import Decimal

from differential.functions import Route
from differential.graphs import Element
from differential.interpreter import Interpreter, TooMuchWorkError
from differential.queries import question
from differential.reports import report
from knotary.errors import KnotaryError
from knotary.model.names import ENGINE_KEY
from knotary_graph.cypher.session import Session
from knotary_graph.cypher.syntax.parsing import parse
from knotary_graph.snapshot.engine import Database, EngineError

# For one query: of processor time, so that a busy machine fails none, and on the clock, should the engine hang.
WORKING_SECONDS, SECONDS = 10, 300
FORKED = multiprocessing.get_context("fork")


def comparable(value):
    if isinstance(value, Element):
        value = {"_label": value.label} | {key: part for key, part in value.properties.items() if key != ENGINE_KEY}
    if isinstance(value, Route):
        value = {"_nodes": list(value.nodes), "_rels": list(value.edges)}
    if isinstance(value, dict):
        return {key: comparable(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(comparable, value))
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return float(f"{float(value):.9g}") + 0.0 if is_number else value


def table(asked, rows):
    rows = [
        repr([sorted(cell, key=repr) if at in asked.bags and cell else cell for at, cell in enumerate(comparable(row))])
        for row in rows
    ]
    return rows if asked.ordered else sorted(rows)


def reported(graph, seed):
    asked = report(seed)
    return asked, table(asked, Interpreter(graph, {}, 10**7).query(parse(asked.cypher)))


def answerable(graph, seed):
    """The first question from this seed that the interpreter can answer in a moment, and its answer."""
    steps = 10_000 + 4 * sum(len(graph.members[entity]) for entity in graph.entities)
    for attempt in range(1000):
        asked = question(graph, f"{seed}/{attempt}")
        try:
            rows = Interpreter(graph, asked.parameters, steps).query(parse(asked.cypher))
        except TooMuchWorkError:
            continue
        if rows or attempt:  # An empty answer shows little.
            return asked, table(asked, rows)
    raise AssertionError("The graph is too dense for the interpreter.")


def verdict(session, asked, expected):
    try:
        got = table(asked, session.query(asked.cypher, asked.parameters)[1])
    except (KnotaryError, EngineError) as error:
        return "refused", str(error)[:200]
    except Exception as error:
        return "wrong", f"Our own code failed: {error!r}"
    if got == expected:
        return "right", ""
    odd = next((pair for pair in zip(got, expected, strict=False) if pair[0] != pair[1]), (got[-1:], expected[-1:]))
    return "wrong", f"{len(got)} rows for {len(expected)}; got {odd[0]!s:.200}, expected {odd[1]!s:.200}"


def _ask(graph, path, seeds, drawn, pipe):
    session = Session(Database(path, buffer_bytes=2**29))
    for seed in seeds:
        asked, expected = drawn(graph, seed)
        pipe.send(asked)
        signal.setitimer(signal.ITIMER_PROF, WORKING_SECONDS)
        signal.alarm(SECONDS)
        pipe.send(verdict(session, asked, expected))
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)


def verdicts(graph, path, seeds, drawn=answerable):
    """For each seed: the question, whether the answer was right, wrong or refused, and why."""
    done = 0
    while done < len(seeds):
        ours, theirs = FORKED.Pipe(duplex=False)
        child = FORKED.Process(target=_ask, args=(graph, path, seeds[done:], drawn, theirs))
        child.start()
        theirs.close()
        while done < len(seeds):
            asked = ours.recv()
            done += 1
            try:
                yield seeds[done - 1], asked, *ours.recv()
            except EOFError:
                child.join()
                yield seeds[done - 1], asked, "refused", f"The engine ended by {signal.Signals(-child.exitcode).name}."
                break
        child.join()
