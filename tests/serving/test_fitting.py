import asyncio
import json

from knotary_gateway.fitting import MAX_CHARACTERS, fitted, fitted_page


def size(reply):
    return len(json.dumps(reply, indent=2, ensure_ascii=False))


def test_long_values_are_cut_before_rows_are():
    reply = fitted({"rows": [{"text": "x" * 100_000}] * 5})
    assert [row["text"][-1] for row in reply["rows"]] == ["\u2026"] * 5
    assert reply["truncated"]
    assert size(reply) <= MAX_CHARACTERS


def test_a_list_that_is_cut_has_no_next_page():
    reply = fitted({"rows": list(range(100_000)), "next_page_token": "1"})
    assert size(reply) <= MAX_CHARACTERS
    assert "next_page_token" not in reply


def test_a_page_is_made_shorter_and_not_cut():
    async def ask(limit):
        return {"hits": ["x" * 500] * limit, "next_page_token": str(limit)}

    reply = asyncio.run(fitted_page(ask, 1000))
    assert size(reply) <= MAX_CHARACTERS
    assert reply == asyncio.run(ask(len(reply["hits"])))
