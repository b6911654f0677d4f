from collections.abc import Iterator
from contextlib import contextmanager

from knotary.ledger.archive import Archive
from knotary.runtime.lease import leading
from knotary.runtime.process import Process, run_service
from knotary.runtime.rpc.server import serving
from knotary_ledger.index import Index
from knotary_ledger.ledger import Ledger
from knotary_ledger.service import ledger_api
from knotary_ledger.signer import Signer
from knotary_ledger.standby import Standby
from knotary_ledger.writer import Writer


@contextmanager
def serve(process: Process) -> Iterator[None]:
    archive, signer = Archive(process.store), Signer(process.settings.keys / "ledger.key")
    index = Index(process.settings.cache / "ledger.sqlite")
    standby = Standby(process, archive, index)
    with leading(process, meanwhile=standby.keep_up):
        ledger = Ledger(archive, index, standby.bus, signer)
        writer = Writer(ledger)
        with serving(process.address, process.keys, [ledger_api(process, ledger, writer, index, archive)]):
            yield
        writer.run(ledger.sign_if_able)


run_service("ledger", serve)
