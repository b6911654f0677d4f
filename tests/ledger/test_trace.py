import openpyxl

MODEL = """
    sources: {t: t.csv, lines: lines.csv, mail: mail.eml}
    entities:
      T: {from: t, key: id, name: name, types: {day: date}}
      Line: {from: lines, key: [a, b], types: {n: integer}}
    relationships:
      NEXT: {from: T.next, to: T}
      HAS: {through: Line, from: {entity: T, via: a}, to: {entity: T, via: b}}
    extraction: {documents: [mail], dictionaries: [T]}
"""


def story(traced):
    return [(one["value"], one["file"], one["line"]) for one in (traced, *traced["earlier"])]


def test_values_edges_and_mentions_trace_to_their_places_after_their_snapshots_are_gone(p, monkeypatch):
    monkeypatch.setenv("KNOTARY_KEEP_BUILDS", "1")
    p.model(MODEL)
    p.write("mail.eml", "From: a@a.example\nMessage-ID: <m@a.example>\n\nÜber Blue Heron.\n")
    for n in range(1, 12):
        p.write("t.csv", "id,name,day,next\n" + "\n" * n + f"A,Blue Heron,2026-01-{n:02},\nB,Other,,A\n")
        p.write("lines.csv", "a,b,n,note\n" + "\n" * n + f"A,B,{min(n, 2)},same\n")
        p.build()

    node = p.json("trace", "T", "A")
    assert story(node["properties"]["name"]) == [("Blue Heron", "t.csv", 3)]
    assert story(node["properties"]["day"]) == [(f"2026-01-{n:02}", "t.csv", n + 2) for n in range(11, 0, -1)]
    [link] = p.json("trace", "T", "A", "--edge", "HAS", "--to", "B")["edges"]
    assert story(link["properties"]["n"]) == [(2, "lines.csv", 4), (1, "lines.csv", 3)]
    assert story(link["properties"]["note"]) == [("same", "lines.csv", 3)]
    p.model(MODEL.replace("through:", "properties: [note], through:"))
    p.build()
    [link] = p.json("trace", "T", "A", "--edge", "HAS", "--to", "B")["edges"]
    assert {name: story(one) for name, one in link["properties"].items()} == {"note": [("same", "lines.csv", 3)]}
    [pointer] = p.json("trace", "T", "B", "--edge", "NEXT", "--to", "A")["edges"]
    assert (pointer["file"], pointer["line"]) == ("t.csv", 4)
    [span] = p.json("trace", "Document", "m@a.example", "--edge", "MENTIONS", "--to", "A")["spans"]
    assert [span[name] for name in ("text", "start", "end", "rule", "file")] == [
        "Blue Heron",
        5,
        15,
        "dictionary",
        "mail.eml",
    ]
    assert node["spans"] == [span]
    assert "no NEXT edge" in p.cli("trace", "T", "A", "--edge", "NEXT", "--to", "B", status=1)


def test_a_value_has_a_latest_place_only_while_today_s_file_holds_it(p):
    book = openpyxl.Workbook()
    for row in (["Regions"], ["id", "region"], ["B", "South"]):
        book.active.append(row)
    book.active.title = "Map"
    book.save(p.folder / "regions.xlsx")
    p.model("""
        sources: {t: t.csv, regions: regions.xlsx, tags: tags.json, edits: {push: true}}
        entities:
          T: {key: id, imports: [{from: t, mode: insert}, {from: regions}, {from: tags}, {from: edits}]}
        relationships: {NEXT: {from: T.next, to: T}}
    """)
    p.write("t.csv", "id,v,empty,next\nB,kept,,C\nC,first,,\nD,gone,,\n")
    p.write("tags.json", '[\n {\n  "id": "B",\n  "tags": ["x", "y"]\n }\n]')
    p.write("edit.csv", "id,v\nE,pushed\n")
    p.cli("push", "edits", "edit.csv")
    p.build()
    p.write("t.csv", "id,v,empty,next\nA,new,,\nB,kept,,C\nC,second,,\n")
    p.build()

    def origins(key):
        return {one["name"]: one["current"].get("origin") for one in p.session.client.trace("T", key)["properties"]}

    kept, today = origins("B"), origins("A")["v"]["record"]
    assert (kept["v"]["line"], kept["v"]["latest"]) == (2, {"record": today, "line": 3})
    assert kept["empty"]["latest"] == kept["v"]["latest"]
    assert (kept["region"]["sheet"], kept["region"]["line"], kept["tags"]["line_is"]) == ("Map", 3, "item")
    # The import only inserts, so C keeps a value that today's file lacks. D's row has gone from it.
    assert "latest" in origins("C")["id"]
    assert "latest" not in origins("C")["v"]
    assert "latest" not in origins("D")["v"]
    assert (origins("A")["region"], origins("E")["empty"]) == (None, None)
    [edge] = p.session.client.trace("T", "B", relationship="NEXT", to_key="C")["edges"]
    assert edge["origin"]["latest"] == kept["v"]["latest"]

    shown = p.cli("trace", "T", "B", "--proof", "b.proof")
    assert f"t.csv, line 3 (record {today}; first at line 2)" in shown
    assert "regions.xlsx, sheet Map, row 3" in shown
    assert f"t.csv is record {today}." in p.cli("verify", "b.proof", "--file", "t.csv")
    assert [line["text"] for line in p.session.client.source(today, line=4, around=0)["lines"]] == [
        "id,v,empty,next",
        "C,second,,",
    ]
