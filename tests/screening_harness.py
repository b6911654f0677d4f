"""The screen in this process: tables by staging's own steps, and documents by extraction's own service."""

import hashlib
import io
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
from pyarrow import parquet

from in_process import Folder, Records
from knotary.formats.file import File
from knotary.ledger.erasures import Erasures
from knotary.model.load import parse_model
from knotary.pipeline.steps import Step
from knotary.screening.hashes import salted, salted_caseless
from knotary.screening.references import sources_of
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import Erasure, Forgotten, ForgottenValues, ScreenEffect
from knotary_staging.screening.screen import screen

SALT = "5a17"
_PACKED = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}


def forgotten_node(model, entity, *key, types=None):
    model = parse_model(model.encode())
    values = ForgottenValues(
        entity=entity,
        properties=model.entities[entity].key,
        types=types or [model.entities[entity].type_of(part) for part in model.entities[entity].key],
        hashes=[salted(SALT, key)],
        caseless_hashes=[salted_caseless(SALT, key)],
        effect=ScreenEffect.SCREEN_EFFECT_REMOVE_ROW,
        sources=sources_of(model, entity),
    )
    return Forgotten(salt=SALT, values=[values])


def screened(bench, model, source, name, content, forgotten, arrival=None, documents=None):
    """What is left of a file, and the result. Both are None if it stays as it is."""
    call = documents and (lambda requests: documents.Screen(requests, SimpleNamespace(is_active=lambda: True)))
    step = Step(bench, None, None, lambda *_: None, screen_documents=call)
    file = File(1, name, source, lambda: [content.encode() if isinstance(content, str) else content])
    result = screen(step, parse_model(model.encode()), file, forgotten, arrival)
    return result and result.path.read_bytes(), result


class Forgetful(Folder):
    def forget(self, forgotten, earlier=None):
        """Replaces the content of the records as an erasure does, and screens all later files.

        `earlier` has the models of the records that today's did not read.
        """
        model = parse_model((self.path / "knotary.yaml").read_bytes())
        with Workbench.opened(Store(self._data), self._data) as bench:
            step = Step(bench, Records(self.ledger.entries), self.ledger, lambda *_: None)
            for entry in (one for one in self.ledger.entries if one.envelope.source):
                file = File.of_record(entry.envelope, entry.envelope.source, lambda e=entry: [e.record.content])
                if result := screen(step, (earlier or {}).get(entry.envelope.index, model), file, forgotten):
                    entry.record.content = result.path.read_bytes()
        self.erasures = Erasures({len(self.ledger.entries): Erasure(forgotten=forgotten)})

    def holds(self, text):
        return any(holds(entry.record.content, text) for entry in self.ledger.entries)

    def last_record(self, source):
        return next(one.envelope for one in reversed(self.ledger.entries) if one.envelope.source == source)


def layers_of(content):
    """Some bytes, and all that can be unpacked from them."""
    yield content
    if content[:2] in _PACKED:
        yield from layers_of(pa.input_stream(pa.py_buffer(content), compression=_PACKED[content[:2]]).read())
    elif content[:2] == b"PK":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from layers_of(archive.read(name))
    elif content[:4] == b"PAR1":
        table = parquet.read_table(pa.py_buffer(content))
        yield table.to_string(preview_cols=99).encode() + repr(table.to_struct_array().to_pylist()).encode()


def holds(content, text):
    return any(text.encode() in layer.replace(b"\0", b"") for layer in layers_of(content))


def sha256(content):
    return hashlib.sha256(content).digest()


def holders(folder, text):
    """The files under a folder that hold a text, packed or not."""
    found = []
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):  # Running services delete files meanwhile.
            found += [path] if path.is_file() and holds(path.read_bytes(), text) else []
    return found
