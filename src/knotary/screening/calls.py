"""Both ends of ScreenService: files go out in pieces, and what is left of each comes back."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import grpc

from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import await_service, calling
from knotary.screening.screened import Screened
from knotary.v1.screen_pb2 import ScreenRequest, ScreenResponse
from knotary.v1.screen_pb2_grpc import ScreenServiceStub

_PIECE_BYTES = 2**20

ScreenCall = Callable[[Iterator[ScreenRequest]], Iterator[ScreenResponse]]


class Peer:
    """The ScreenCall of another service."""

    def __init__(self, process: Process, service: str) -> None:
        self._process, self._service = process, service

    def __call__(self, requests: Iterator[ScreenRequest]) -> Iterator[ScreenResponse]:
        await_service(self._channel, self._service, lambda: None)
        with calling(self._service):
            yield from ScreenServiceStub(self._channel).Screen(requests)

    @cached_property
    def _channel(self) -> grpc.Channel:
        return self._process.channel(self._service)


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_PIECE_BYTES), b"")


def ask(
    call: ScreenCall, files: Iterable[tuple[ScreenRequest, Iterable[bytes]]], left: Path
) -> Iterator[Screened | None]:
    """Has some files screened, each with its description. What is left of one is at `left` until the next is read."""

    def requests() -> Iterator[ScreenRequest]:
        for description, pieces in files:
            yield description
            yield from (ScreenRequest(content=piece) for piece in pieces)
            yield ScreenRequest(last=True)

    responses = call(requests())
    for first in responses:
        with left.open("wb") as out:
            for response in itertools.chain([first], responses):
                out.write(response.content)
                if response.last:
                    break
        yield Screened(left, response.screening, list(response.taken)) if response.HasField("screening") else None


def received(requests: Iterator[ScreenRequest], path: Path) -> Iterator[ScreenRequest]:
    """The description of each file, once all of it is at `path`."""
    for description in requests:
        with path.open("wb") as out:
            for request in itertools.chain([description], requests):
                out.write(request.content)
                if request.last:
                    break
        if request.last:
            yield description


def answer(screened: Screened | None) -> Iterator[ScreenResponse]:
    if screened:
        yield from (ScreenResponse(content=piece) for piece in pieces_of(screened.path))
        yield ScreenResponse(last=True, screening=screened.screening, taken=screened.taken)
    else:
        yield ScreenResponse(last=True)
