"""The model's check of views."""

import pytest

from knotary.errors import BadModelError
from knotary.model.load import parse_model

MODEL = """
sources: {staff: staff.csv, mail: 'mail/*'}
entities:
  Employee:
    from: staff
    key: id
    name: name
    aliases: [nickname]
    columns: {id: id, name: name, nickname: nickname, salary: salary, pay: salary, ssn: ssn, bonus: bonus}
    compute: {band: "bonus[1]", high: "band > '5'"}
    same: {by: ssn}
  Account: {from: staff, key: id, compute: {id: "lower(email)"}}
extraction: {documents: [mail]}
views:
  v: VIEW
"""


def with_view(view):
    return parse_model(MODEL.replace("VIEW", view).encode())


@pytest.mark.parametrize(
    ("view", "said"),
    [
        ("{entities: {Employe: }}", "Did you mean 'Employee'"),
        ("{documents: [staff]}", "no source of documents 'staff'"),
        ("{entities: {Person: }}", "Person comes from documents"),
        ("{entities: {Employee: {hide: [salry]}}}", "Did you mean 'salary'"),
        ("{entities: {Employee: {where: 'name = Omar'}}}", "single quotes"),
        ("{entities: {Employee: {where: 'random() > 0.5'}}}", "not allowed"),
        ("{entities: {Employee: {where: }}}", "`where` must be some text"),
        ("{entities: {Employee: {properties: }}}", "`properties` must be some text"),
        ("{entities: {Employee: {hide: [ssn], properties: [name]}}}", "either `hide` or `properties`"),
        ("{entities: {Employee: {hide: [ID]}}}", "a key cannot be hidden"),
        ("{entities: {Employee: {hide: [name]}}}", "a name or an alias"),
        ("{entities: {Employee: {hide: [nickname]}}}", "a name or an alias"),
        ("{entities: {Employee: {hide: [bonus]}}}", "band is computed from bonus"),
        ("{entities: {Employee: {hide: [bonus, band]}}}", "high is computed from band"),
        ("{entities: {Employee: {hide: [salary]}}}", "pay is computed from salary"),
        ("{entities: {Employee: {hide: [ssn]}}}", "_keys shows which rows were joined by ssn"),
        ("{entities: {Account: {hide: [email]}}}", "id is computed from email"),
        ("{entities: {Account: {properties: [plan]}}}", "the key id shows email"),
        ("{entities: {Person: {hide: [email]}}, documents: mail}", "id is computed from email"),
    ],
)
def test_a_view_that_names_nothing_or_would_leak_is_refused_at_its_line(view, said):
    with pytest.raises(BadModelError, match=r"^knotary.yaml, line 15: ") as raised:
        with_view(view)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    "entities",
    [
        "Employee: ",
        "Employee: {hide: [salary, pay, bonus, band, high, ssn, _keys]}",
        "Employee: {properties: [high]}",
        "Account: {properties: [id]}",
    ],
)
def test_what_is_named_is_meant(entities):
    assert len(with_view(f"{{entities: {{{entities}}}}}").file.views["v"].entities) == 1
