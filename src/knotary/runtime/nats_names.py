"""The names that the services and the NATS configuration must agree on."""

WORK_CONSUMER = "workers"
# The user that deletes streams after an erasure.
ERASER = "eraser"


def nats_user(workspace: str, service: str) -> str:
    return f"{workspace}.{service}"


def inbox_of(service: str) -> str:
    return f"_INBOX.{service}"


def ledger_stream(workspace: str, generation: int) -> str:
    return f"knotary_{workspace}_ledger_{generation}"


def ledger_subject(workspace: str, generation: int | str) -> str:
    return f"knotary.{workspace}.ledger.{generation}"


def queue_stream(workspace: str) -> str:
    return f"knotary_{workspace}_queue"


def queue_subject(workspace: str, name: str) -> str:
    return f"knotary.{workspace}.queue.{name}"


def work_stream(workspace: str) -> str:
    return f"knotary_{workspace}_work"


def work_subject(workspace: str, name: str) -> str:
    return f"knotary.{workspace}.work.{name}"


def lease_bucket(workspace: str) -> str:
    return f"knotary_{workspace}_leases"
