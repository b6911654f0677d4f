import pytest

from knotary.errors import BadModelError
from knotary.model.load import parse_model

START = "sources:\n  things: t.csv\nentities:\n"
TWO = START + "  A: {from: things, key: id}\n  B: {from: things, key: id, types: {a: integer}}\nrelationships:\n"


@pytest.mark.parametrize(
    ("model", "line", "words"),
    [
        (START + "  T: {from: thigns, key: id}", 4, "Did you mean 'things'"),
        (START + "  T:\n    from: things\n    kee: id", 6, "Did you mean 'key'"),
        (START + "  T:\n    from: things\n    key: id\n    types:\n      n: intger", 8, "Did you mean 'integer'"),
        (START + "  T: {from: things, key: id, types: {n: decimal(6,2)}}", 4, "in quotes"),
        (START + "  T: {from: things, key: id, mode: merg}", 4, "Did you mean 'merge'"),
        (START + "  T: {from: things}", 4, "has no `key`, so it must state its `mode`"),
        (START + "  T: {key: id}", 4, "`from` or `imports`"),
        (START + "  T:\n    key: id\n    imports:\n      - {from: things}\n      - {from: x}", 8, "no source 'x'"),
        (START + "  T: {from: things, key: id, name: nme, columns: {id: a, name: b}}", 4, "Did you mean 'name'"),
        (START + "  T: {from: things, key: id}\n  T: {from: things, key: id}", 5, "already given on line 4"),
        (START + "  T: {from: things, key: id}\n  t: {from: things, key: id}", 5, "same name"),
        (START + "  T`) DELETE: {from: things, key: id}", 4, "cannot be a name"),
        (START + "\tT: {from: things}", 4, "not valid YAML"),
        (START + "  - T", 3, "must be a mapping"),
        (TWO + "  R: {from: A, to: B.a}", 7, "A.id is text but B.a is integer"),
        (TWO + "  R: {from: A, to: Bee}", 7, "no entity 'Bee'"),
        (TWO + "  R: {from: A}", 7, "`to` is missing"),
        (TWO + "  R: {from: A, to: {entity: B, by: [x, y]}}", 7, "as many"),
        (TWO + "  R: {through: B, from: A, to: A}", 7, "`via`"),
        (TWO + "  a: {from: A, to: B}", 7, "same name as the entity A"),
        (START + "  Person: {from: things, key: id}\nextraction: {documents: [things]}", 4, "extraction.names"),
        ("name: My Firm\n" + START, 1, "workspace"),
        ("sources:\n  t: {path: t.csv, header: yes}", 2, "line number"),
        ("sources:\n  t: {path: t.csv, timezone: Europe/Berlim}", 2, "Europe/Berlin"),
        ("", 1, "`sources` is missing"),
        ("a: " + "[" * 5000, 1, "deeper"),
        ("a: &a [*a]", 1, "levels"),
    ],
)
def test_a_mistake_names_its_line(model, line, words):
    with pytest.raises(BadModelError) as raised:
        parse_model(model.encode())
    assert any(f"knotary.yaml, line {line}: " in text and words in text for text in str(raised.value).split("\n"))


def test_aliases_cannot_blow_the_model_up():
    model = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    with pytest.raises(BadModelError, match="parts"):
        parse_model(model.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_words_that_yaml_would_type_stay_text(encoding):
    text = "sources:\r\n  t: {path: 007, nulls: [NULL, no, ~]}\r\nentities: {T: {from: t, key: no}}\r\n"
    model = parse_model(text.encode(encoding)).file
    assert (model.sources["t"].path, model.sources["t"].nulls) == ("007", ["NULL", "no", "~"])
    assert model.entities["T"].key == ["no"]


def test_options_beside_imports_are_their_defaults():
    text = START + "  T: {key: id, mode: merge, imports: [{from: things}, {from: things, id: b, mode: insert}]}"
    imports = parse_model(text.encode()).entities["T"].all_imports
    assert {name: one.mode for name, one in imports.items()} == {"things": "merge", "b": "insert"}
