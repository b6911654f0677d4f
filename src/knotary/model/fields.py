"""The kinds of value that a model holds, each with its check."""

import re
import zoneinfo
from collections.abc import Callable
from typing import Annotated, Any

import webencodings
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from knotary.errors import suggest
from knotary.model.expressions import parse_expression
from knotary.model.names import property_name, workspace_name
from knotary.model.urls import checked_url
from knotary.types import type_named
from knotary.types.parsing.times import DAY_ORDERS

# The validation context of a model that the ledger holds, which some release has accepted.
RECORDED = "recorded"


class Section(BaseModel):
    """A mapping in the model. A key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                context = {"key": key, "text": f"unknown key {key!r}.{suggest(key, known)}"}
                raise PydanticCustomError("unknown_key", "{text}", context)
        return given


def refusing(check: Callable[[str], str]) -> AfterValidator:
    """A validator that refuses some values and changes none. It passes any value of a model that the ledger holds."""

    def validate(written: str, info: ValidationInfo) -> str:
        return written if info.context == RECORDED else check(written)

    return AfterValidator(validate)


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w -]{0,127}", name):
        raise ValueError(f"{name!r} cannot be a name. Start with a letter, then use letters, digits, _, - or spaces.")
    return name


def _type(written: str) -> str:
    return str(type_named(written))


def _character(written: str) -> str:
    character = "\t" if written.lower() in ("tab", r"\t") else written
    if len(character) > 1 or not character.isascii() or character in ("\r", "\n", "\0"):
        raise ValueError(f"{written!r} is not one ASCII character.")
    return character


def _encoding(label: str) -> str:
    found = webencodings.lookup(label) or webencodings.lookup(re.sub(r"[-_ ]|sig$", "", label.lower()))
    if found is None:
        raise ValueError(f"unknown encoding {label!r}.{suggest(label, sorted(set(webencodings.LABELS.values())))}")
    return str(found.name)


def _dates(written: str) -> str:
    if written not in DAY_ORDERS and not (re.search("%[Yy]", written) and re.search("%-?[dj]", written)):
        raise ValueError(f"{written!r} is not day-first, month-first or a pattern of a day such as '%d/%m/%y'.")
    return written


def _zone(name: str) -> str:
    if name != "UTC" and name not in (zones := zoneinfo.available_timezones()):
        raise ValueError(f"unknown time zone {name!r}.{suggest(name, sorted(zones))}")
    return name


def _expression(text: str) -> str:
    parse_expression(text)
    return text


def _allowance(given: object) -> str:
    text = "".join(str(given).split())
    if not re.fullmatch(r"[0-9]{1,18}|([0-9]{1,2}(\.[0-9]+)?|100)%", text):
        raise ValueError(f"{given!r} is neither a number of rows nor a percentage such as 0.5%.")
    return text


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Name = Annotated[str, refusing(_name)]
WorkspaceName = Annotated[str, refusing(workspace_name)]
PropertyName = Annotated[Text, AfterValidator(property_name)]
PropertyNames = Annotated[list[PropertyName], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
PropertyType = Annotated[str, AfterValidator(_type)]
Character = Annotated[str, AfterValidator(_character)]
Encoding = Annotated[str, AfterValidator(_encoding)]
DateOrder = Annotated[str, refusing(_dates)]
TimeZone = Annotated[str, refusing(_zone)]
DatabaseUrl = Annotated[str, refusing(checked_url)]
ExpressionText = Annotated[Text, refusing(_expression)]
RowAllowance = Annotated[str, BeforeValidator(_allowance, json_schema_input_type=int | str)]
