"""The faulty proxy for Thrift's binary protocol."""

import socket
import struct
import threading
import time
from contextlib import suppress
from io import BufferedReader

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TMessageType, TType
from thrift.transport.TTransport import TMemoryBuffer

from devkit.faults import Fault, Request
from devkit.faulty_proxy import Exchange, FaultyProxy
from devkit.server import HOST

UNKNOWN_METHOD = Fault(status=TApplicationException.UNKNOWN_METHOD)


class ThriftProxy(FaultyProxy):
    """A request's `method` is Thrift's, and a fault's `status` a TApplicationException's type."""

    def __init__(self, target_url: str) -> None:
        super().__init__(target_url)
        self.url = f"thrift://{HOST}:{self.port}"

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError, EOFError), client, client.makefile("rb") as stream:
            while answer := self._answer(_Message(stream)):
                client.sendall(answer)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._clients.discard(client)

    def _answer(self, call: "_Message") -> bytes | None:
        request = Request(call.method, "", {}, call.raw)
        chosen = next(filter(None, (rule(request) for rule in self._rules)), None)
        self.exchanges.append(Exchange(request, chosen, len(call.raw)))
        fault = chosen or Fault()
        time.sleep(fault.delay)
        if fault.status is None and not fault.reset and not fault.cut:
            return self.forward(call.raw)
        if fault.takes_effect or fault.cut:
            self.forward(call.raw)
        if fault.late is not None:
            threading.Timer(fault.late, self.forward, (call.raw,)).start()
        return None if fault.status is None else _failure(call, fault.status)

    def forward(self, call: bytes) -> bytes:
        """Gives the server's answer to the body of a request."""
        with socket.create_connection((HOST, self._target_port)) as server:
            server.sendall(call)
            with server.makefile("rb") as stream:
                return _Message(stream).raw


class _Message:
    """One whole message. It is its own transport, so as to keep the bytes that are parsed."""

    def __init__(self, stream: BufferedReader) -> None:
        self.raw = b""
        self._stream = stream
        protocol = TBinaryProtocol(self)
        self.method, _, self.sequence = protocol.readMessageBegin()
        protocol.skip(TType.STRUCT)

    def readAll(self, size: int) -> bytes:  # noqa: N802
        content = self._stream.read(size)
        if len(content) < size:
            raise EOFError
        self.raw += content
        return content


def _failure(call: _Message, kind: int) -> bytes:
    buffer = TMemoryBuffer()
    protocol = TBinaryProtocol(buffer)
    protocol.writeMessageBegin(call.method, TMessageType.EXCEPTION, call.sequence)
    TApplicationException(kind, "The proxy injected a failure").write(protocol)
    return bytes(buffer.getvalue())
