"""The pages can be read on a small screen."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from console_firm import MODEL

TEXTS = """(selector) => [...document.querySelectorAll(selector)].map((text) => {
    const {left, top, right, bottom} = text.getBoundingClientRect();
    return {left, top, right, bottom, size: parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a};
})"""


def check_labels(v):
    texts = v.page.evaluate(TEXTS, ".drawing :is(.name, .detail, .tag, .edge-label)")
    assert len(texts) > 10
    assert min(text["size"] for text in texts) >= 10
    for a, b in combinations(texts, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 3, (a, b)


@pytest.mark.parametrize("width", [1024, 1280])
def test_labels_are_legible_and_panels_in_sight(open_link, firm, width):
    v = open_link(firm.at("/"), width=width, color_scheme="dark" if width == 1024 else "light")
    for entity in ("Customer", "Warehouse", "Document"):
        expect(v.node(entity)).to_be_in_viewport(ratio=1)
    check_labels(v)
    expect(v.page.locator(".edge-label")).to_have_count(7)  # INCLUDES has one on each side of its link entity.
    colours = v.page.locator(".node .mark").evaluate_all("(marks) => marks.map((m) => getComputedStyle(m).fill)")
    assert len(set(colours)) == len(colours) > 11

    v.page.goto(firm.at_node("Customer", "C1"))
    expect(v.node("Hull")).to_be_visible()
    expect(v.panel.get_by_role("heading", level=2)).to_be_in_viewport()
    check_labels(v)


def test_mistakes_are_in_sight_and_a_caret_stands_under_its_word(open_link, firm):
    firm.write("knotary.yaml", MODEL + "nonsense: 1\n")
    v = open_link(firm.at("/model/edit"), width=1024)
    expect(v.page.locator(".mistake")).to_be_in_viewport(ratio=1)

    v.page.goto(firm.at("/explore", tab="Cypher", cypher="MATCH (w {id: 'WWW 東京'}) RETURN w WHERE w.id = 1"))
    word = v.page.locator(".pointed > div").evaluate("""({firstChild: line}) => {
        const range = new Range();
        range.setStart(line, line.data.indexOf("WHERE"));
        range.setEnd(line, line.length);
        return range.getBoundingClientRect().left;
    }""")
    assert v.page.locator(".pointed").get_by_text("^").bounding_box()["x"] == pytest.approx(word, abs=1)
