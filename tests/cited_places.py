"""Opens every place that a snapshot cites, with readers that are not Knotary's, and finds the value there."""

import base64
import csv
import email
import email.header
import email.utils
import html
import io
import itertools
import json
import quopri
import re
from collections import Counter
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from functools import cache
from types import SimpleNamespace
from urllib.parse import unquote

import openpyxl
import pyarrow.parquet as pq
import pypdfium2

from knotary.client.messages import as_dict
from knotary.model.formats import TABLE_EXTENSIONS, extension_of
from knotary.storage.store import Store
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.trace_pb2 import TraceRequest
from knotary.values.messages import to_value
from knotary_graph.server.reads.trace import Tracer

# What the rules conclude, and no document spells out.
CONCLUDED = {"format", "superseded", "unread", "basis", "kind", "field", "distance_m"}


def check_every_citation(project):
    """Returns how many places of each kind were opened."""
    state, envelopes = project.state(), project.records()
    reading = SimpleNamespace(number=1, state=state, envelope=envelopes.__getitem__, stamped=lambda reply: reply)
    with Workbench.opened(Store(project.data), project.folder) as bench:
        checker, tracer = _Checker(project), Tracer(reading, bench)

        def trace(entity, key, relationship="", to_key=()):
            keys = {"key": map(to_value, key), "to_key": map(to_value, to_key)}
            return as_dict(tracer.trace(TraceRequest(entity=entity, relationship=relationship, **keys)))

        keys, said = {}, {}
        for entity in state.graph_entities:
            nodes = state.entities[entity].nodes
            query = nodes.rows and f"select {commas(map(value, nodes.key))} from {bench.scan(nodes)}"
            keys[entity] = bench.rows(query) if query else []
            for key in keys[entity]:
                said[entity, key] = checker.node(trace(entity, key), state.naming[entity].extracted)
        for edges in (one for one in state.edges if one.edges.rows):
            for start, end in bench.rows(f"select distinct _from, _to from {bench.scan(edges.edges)}"):
                ends = [
                    (edges.from_entity, keys[edges.from_entity][start]),
                    (edges.to_entity, keys[edges.to_entity][end]),
                ]
                checker.edges(trace(*ends[0], edges.relationship, ends[1][1]), *(said[one] for one in ends))
    return checker.opened


def check_passages(project, words):
    """Opens the place of each passage that `search --text` and `ground` give for some words. Returns the passages."""
    client, checker, passages = project.session.client, _Checker(project), []
    for word in words:
        passages += client.search_text(word, limit=100)["hits"] + client.ground(word, budget=50_000)["passages"]
    for passage in passages:
        first_line = next((line for line in passage["quote"].split("\n") if _squeezed(line)), "")
        # The words of an invitation are written out for it, and a mail with none of its own is found by its subject.
        opening = "SUMMARY" if first_line.startswith("Event: ") else " ".join(re.findall(r"\w+", first_line)[:4])
        checker.find("passage", passage, [opening or passage["document"]["name"]], in_text=True)
    return passages


class _Checker:
    def __init__(self, project):
        self.folder, self.content, self.opened = project.folder, cache(project.session.ledger().content), Counter()

    def node(self, trace, kind):
        """Checks a node's values and mentions. Returns the words that it may be known by."""
        properties = {one["name"]: one["current"] for one in trace["properties"]}
        known_as = [span["text"] for span in trace["spans"]]
        for traced in properties.values():
            known_as += traced["value"] if isinstance(traced["value"], list) else [traced["value"]]
        known_as = [one for one in known_as if one is not None]
        for name, traced in properties.items():
            if kind and name == "documents":
                assert len(traced["items"]) == traced["value"]
                for item in traced["items"]:
                    self.find("count", item["origin"], known_as)
            elif kind == "Document" and name == "text" and traced["value"]:
                self.find("value", traced["origin"], [*re.findall(r"\w+", traced["value"])[:1], "SUMMARY"])
            elif not (kind and _is_concluded(kind, name, properties)):
                self.value(traced)
        for join in trace["joins"]:
            if join["rule"] != "merge":
                self.find("join", join["origin"], self.spellings(join) if join["value"] else join["key"])
        self.spans(trace)
        return known_as

    def value(self, traced):
        if isinstance(traced["value"], list):
            assert [item["value"] for item in traced["items"]] == traced["value"]
            for item in traced["items"]:
                self.find("item", item["origin"], [item["value"]])
        elif traced["value"] is not None or "origin" in traced:
            self.find("value", traced["origin"], [traced["value"]])

    def spans(self, trace):
        for span in trace["spans"]:
            words = "SUMMARY" if span["text"].startswith("Event: ") else span["text"]
            self.find("mention", span["origin"], [words], in_text=True)

    def edges(self, trace, start_known_as, end_known_as):
        for edge in trace["edges"]:
            if edge["relationship"] != "SUPERSEDES":
                # An edge is stated where one of its ends is named. A document is no statement of itself.
                by_start = edge["relationship"] not in ("SENT_TO", "MENTIONS", "ABOUT", "REPLY_TO")
                by_end = edge["relationship"] not in ("SENT", "ATTACHED_TO")
                self.find("edge", edge["origin"], start_known_as * by_start + end_known_as * by_end)
            for one in edge["properties"]:
                if one["name"] == "hits":
                    assert len(one["current"]["items"]) == one["current"]["value"]
                elif one["name"] not in CONCLUDED:
                    self.value(one["current"])
        self.spans(trace)

    def spellings(self, join):
        """A caseless rule gives the value that it joins on in lower case, and the file may have it in any."""
        text = self.content(join["origin"]["record"]).decode(errors="replace")
        return set(re.findall(re.escape(join["value"]), text, re.IGNORECASE))

    def find(self, what, origin, candidates, *, in_text=False):
        """Finds one of the candidates in the record, and in today's file if that is said to have it."""
        versions = [(self.content(origin["record"]), origin)]
        if latest := origin.get("latest"):
            versions.append((self.content(latest["record"]), origin | latest))
            path = self.folder / versions[1][1]["file"]
            assert not path.suffix or path.read_bytes() == versions[1][0]  # A database's table is no file.
            self.opened["moved"] += latest["record"] != origin["record"]
        for content, place in versions:
            assert any(_holds(content, place, one, in_text) for one in candidates), (what, place, candidates)
        self.opened[what] += 1
        self.opened[origin.get("line_is", "exact")] += 1


def _is_concluded(kind, name, properties):
    given = properties[name]["value"]
    if kind == "Document" and name == "name" and given:
        return properties[name]["origin"]["file"].endswith(given)
    # The id of a mail, a person or a domain is written. Others are made up, and an event's name may be too.
    return (
        name in CONCLUDED
        or (name == "id" and bool({":", "#"} & set(given)))
        or (kind, name, given) == ("Event", "name", "Meeting")
    )


def _holds(content, place, wanted, in_text):
    extension, line_is = extension_of(place["file"]), place.get("line_is")
    if TABLE_EXTENSIONS.get(extension) == "xlsx":
        if line_is == "file":
            return _squeezed(wanted).startswith(_squeezed(place["sheet"]))
        cells = _sheet(content, place["sheet"])[place["line"] - 1]
        in_row = in_text and _squeezed(wanted) in _squeezed("".join(str(cell or "") for cell in cells))
        return in_row or any(_is_cell(cell, wanted) for cell in cells)
    if line_is == "row":
        row = pq.read_table(io.BytesIO(content)).to_pylist()[place["line"] - 1]
        return any(_is_cell(cell, wanted) for cell in row.values())
    if content.startswith(b"knotary-rows"):
        return any(_is_cell(unquote(cell), wanted) for cell in _lines(content)[place["line"] - 1].split("\t"))
    if line_is == "item" or extension == ".jsonl":
        below = "".join(_lines(content)[place["line"] - 1 :]).lstrip(" ,")
        item = json.JSONDecoder().raw_decode(below)[0]
        return any(_is_cell(cell, wanted) for cell in item.values())
    lines = _lines(content)[place["line"] - 1 :] if line_is != "file" else []
    if extension == ".csv":
        rows = (next(csv.reader(lines, delimiter=delimiter)) for delimiter in ",;")
        return any(_is_cell(cell, wanted) for row in rows for cell in row)
    if line_is in ("part", "file"):
        inner, headers = _part(content, lines) if line_is == "part" else (content, "")
        text = (
            pypdfium2.PdfDocument(inner)[place["page"] - 1].get_textpage().get_text_range() if "page" in place else ""
        )
        text = headers + (text or _seen(inner.decode(errors="ignore")))
        return _squeezed(wanted) in _squeezed(text) or (isinstance(wanted, datetime) and _has_date(text, wanted))
    if isinstance(wanted, datetime) and lines[0].lower().startswith("date:"):
        return email.utils.parsedate_to_datetime(lines[0][5:].strip()) == wanted
    first, below = (_seen(_decoded(some) if line_is else some) for some in (lines[0], "".join(lines[:8])))
    if isinstance(wanted, datetime):
        return bool(re.search(rf"(?<!\d)0?{wanted.day}(?!\d)|{wanted:%Y%m%d}", first))
    if not _squeezed(wanted):  # A rule of underscores.
        return wanted in first
    # The words start on the line, and may run on below it.
    return 0 <= _squeezed(below).find(_squeezed(wanted)) < len(_squeezed(first))


def _has_date(text, moment):
    """A whole part has many numbers, so the day must stand beside its month."""
    day, month = rf"(?<!\d)0?{moment.day}(?!\d)", rf"{moment:%b}\w*"
    return bool(re.search(rf"{day}\w*\s+(of )?{month}|{month}\s+{day}|{moment:%Y-%m-%d}", text))


def _is_cell(cell, wanted):
    text = "" if cell is None else str(cell).strip()
    if wanted is None:
        return text in ("", "NULL")
    if isinstance(wanted, date):
        return text.startswith(str(wanted)[:10])
    if isinstance(wanted, int | float | Decimal):
        try:
            return Decimal(text.replace(".", "").replace(",", ".") if "," in text else text) == Decimal(str(wanted))
        except InvalidOperation:
            return False
    return text == wanted


@cache
def _lines(content):
    try:
        return list(io.StringIO(content.decode("utf-8-sig"), newline=""))
    except UnicodeDecodeError:
        return list(io.StringIO(content.decode("windows-1252"), newline=""))


@cache
def _sheet(content, name):
    return list(openpyxl.load_workbook(io.BytesIO(content))[name].values)


def _part(content, lines):
    """The decoded content of the part that starts at some lines, and its headers. A lone body has none."""
    own = "".join(itertools.takewhile(lambda line: not line.startswith(("--", "From ")), lines))
    if ":" not in lines[0]:
        return base64.b64decode(own), ""
    part = email.message_from_string(own)
    return part.get_payload(decode=True) or content, _decoded("\n".join(map(str, part.values())))


def _decoded(text):
    def word(found):
        return str(email.header.make_header(email.header.decode_header(found[0])))

    if "=?" in text:
        return re.sub(r"=\?[^?]+\?[bBqQ]\?[^?]*\?=", word, text)
    return quopri.decodestring(text.encode()).decode(errors="ignore").replace("\\n", " ")


def _seen(text):
    return html.unescape(re.sub(r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?>", "", text))


def _squeezed(words):
    return re.sub(r"[\W_]", "", str(words).casefold().replace("(0)", ""))
