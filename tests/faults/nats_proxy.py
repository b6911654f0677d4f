"""Stands between the services and NATS, and doubles, delays or swallows the messages that they publish."""

import socket
import socketserver
import threading
from contextlib import suppress


class NatsProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, nats):
        super().__init__(("127.0.0.1", 0), _Connection)
        host, _, port = nats.partition(":")
        self.nats, self.address = (host, int(port)), f"127.0.0.1:{self.server_address[1]}"
        # Is given each message's subject, its bytes, and what sends bytes on to NATS.
        self.carry = deliver
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def deliver(_subject, message, send):
    send(message)


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.nats) as nats:
            nats.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_back, args=[nats], daemon=True).start()
            sending = threading.Lock()

            def send(message):
                with sending, suppress(OSError):
                    nats.sendall(message)

            for line in self.rfile:
                words = line.split()
                if words[0] in (b"PUB", b"HPUB"):
                    self.server.carry(words[1].decode(), line + self.rfile.read(int(words[-1]) + 2), send)
                else:
                    send(line)

    def _pass_back(self, nats):
        with suppress(OSError):
            while received := nats.recv(2**16):
                self.connection.sendall(received)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
