"""Thrift's compact encoding, in which a Parquet file describes itself. It has only the types that Parquet uses.

A structure is read as a mapping from each field's number to its type and value, and is written back unchanged.
"""

from io import BytesIO
from typing import Any

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(1, 10)
_STRUCT = 12
_LONG_LIST = 15


class Struct(dict[int, Any]):
    """Values by field number. A boolean is None, since its type tells its value."""

    def __init__(self) -> None:
        self.types: dict[int, int] = {}


class Items(list[Any]):
    type: int


def read_struct(data: BytesIO) -> Struct:
    struct, number = Struct(), 0
    while head := data.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _read(data, _I16)
        struct.types[number] = kind
        struct[number] = None if kind in (_TRUE, _FALSE) else _read(data, kind)
    return struct


def _read(data: BytesIO, kind: int) -> Any:
    if kind in (_I16, _I32, _I64):
        zigzag = _read_unsigned(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return read_struct(data)
    if kind == _LIST:
        items = Items()
        count, items.type = divmod(data.read(1)[0], 16)
        items.extend(_read(data, items.type) for _ in range(_read_unsigned(data) if count == _LONG_LIST else count))
        return items
    return data.read(_read_unsigned(data) if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind])


def _read_unsigned(data: BytesIO) -> int:
    number = shift = 0
    while (byte := data.read(1)[0]) > 127:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def write_struct(out: bytearray, struct: Struct) -> None:
    last = 0
    for number, field in struct.items():
        kind = struct.types[number]
        if 0 < number - last < 16:
            out.append((number - last) * 16 + kind)
        else:
            out.append(kind)
            _write(out, _I16, number)
        if field is not None:
            _write(out, kind, field)
        last = number
    out.append(0)


def _write(out: bytearray, kind: int, field: Any) -> None:
    if kind in (_I16, _I32, _I64):
        _write_unsigned(out, (field << 1) ^ (field >> 63))
    elif kind == _STRUCT:
        write_struct(out, field)
    elif kind == _LIST:
        out.append(min(len(field), _LONG_LIST) * 16 + field.type)
        if len(field) >= _LONG_LIST:
            _write_unsigned(out, len(field))
        for item in field:
            _write(out, field.type, item)
    else:
        if kind == _BINARY:
            _write_unsigned(out, len(field))
        out += field


def _write_unsigned(out: bytearray, number: int) -> None:
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
