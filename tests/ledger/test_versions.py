import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from knotary.ledger import records, verify
from knotary.ledger.copying import archive_at
from knotary.operations.runner.nats_config import may_publish
from knotary.runtime import nats_names
from knotary.versions import FORMAT_VERSION

ROOT = Path(__file__).parents[2]
SHAPING = ["services/staging", "services/extraction", "src/knotary/formats", "src/knotary/types", "src/knotary/model"]
# These carry, check or schedule. What `init` guesses and what a database sends is recorded, and never asked again.
SHAPING_NOTHING = {"grpc", "google", "nats", "structlog", "pydantic", "pydantic_core", "cronsim"}
SHAPING_NOTHING |= {"charset_normalizer", "obstore", "pg8000", "psutil", "pymysql", "sqlalchemy", "zstandard"}


def test_every_library_that_shapes_a_result_is_pinned_exactly():
    imported = set()
    for path in (path for folder in SHAPING for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
                imported.update(name.partition(".")[0] for name in names)
    libraries = {name for name in imported - sys.stdlib_module_names - SHAPING_NOTHING if "knotary" not in name}
    distributions = packages_distributions()
    needed = {distributions[name][0].lower().replace("_", "-") for name in libraries} | {"tzdata", "python-dateutil"}
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert needed - {one.partition("==")[0] for one in dependencies if "==" in one} == set()


def test_a_later_format_still_reads_this_one(monkeypatch):
    for module in (records, verify):
        monkeypatch.setattr(module, "FORMAT_VERSION", FORMAT_VERSION + 1)
    assert verify.verify_archive(archive_at(ROOT / "tests/golden/format-1"), verify.Trust()).size == 97


def test_a_worker_may_acknowledge_under_either_form_of_subject():
    def allowed(subject):
        patterns = (re.escape(one).replace(r"\*", "[^.]+").replace(">", ".+") for one in may_publish("w")["extraction"])
        return any(re.fullmatch(pattern, subject) for pattern in patterns)

    for prefix in ("$JS.ACK", "$JS.ACK._.accounthash"):
        assert allowed(f"{prefix}.{nats_names.work_stream('w')}.{nats_names.WORK_CONSUMER}.1.2.3.4.5")
        assert not allowed(f"{prefix}.{nats_names.queue_stream('w')}.{nats_names.WORK_CONSUMER}.1.2.3.4.5")
