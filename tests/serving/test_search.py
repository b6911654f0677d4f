import pytest

from knotary.errors import BadRequestError, LimitError, NotFoundError


def keys(reply):
    return [hit["key"][-1] for hit in reply["hits"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orsted muller", ["F1"]),
        ("ØRSTED", ["F5", "F1"]),
        ("rope", ["F2", "F3"]),
        ("works harb", ["F3"]),
        ("hrw", ["F3"]),
        ("obrien", ["F4"]),
        ("o\u2019brien chand", ["F4"]),
        ("jose\u0301 nunez", ["P3"]),
        ("INV-12345", ["H5"]),
        ("INV-99999", []),
        ("北京", ["F6"]),
        ("f4", ["F4"]),
        ("2026 / 10", [10]),
        ('"zzz* OR ( NEAR', []),
        ("rope OR chai", []),
        ("\0 *", []),
        ("", []),
    ],
)
def test_search_ignores_case_accents_and_punctuation(graph, text, expected):
    assert keys(graph.search(text)) == expected


def test_whole_names_come_first_and_pages_join_up(graph):
    hits = graph.search("c", entities=["Good", "Firm"])["hits"]
    assert [(hit["name"], hit["match"]) for hit in hits[:3]] == [("C", "name"), ("C++", "words"), ("Chai", "prefixes")]
    paged, token = [], ""
    while token is not None:
        page = graph.search("c", entities=["Good", "Firm"], limit=2, page_token=token)
        paged, token = paged + page["hits"], page["next_page_token"] or None
    assert paged == hits
    assert len(hits) == 5


def test_names_resolve_exactly(graph):
    found = graph.resolve(["ann  LEE", "Harbour", "orsted", "HRW", "2026 / 9", "G1"])["nodes"]
    assert [node["key"] for node in found] == [["P1"], ["P2"], [2026, 9]]


def test_bad_requests_are_named(graph):
    token = graph.search("shackle", limit=1)["next_page_token"]
    with pytest.raises(BadRequestError, match="page token"):
        graph.search("rope", page_token=token)
    with pytest.raises(NotFoundError, match="Did you mean 'Firm'"):
        graph.search("rope", entities=["Frim"])
    with pytest.raises(LimitError, match="1,000 at most"):
        graph.search("x" * 1001)
    with pytest.raises(BadRequestError):
        graph.search("rope", limit=-1)
