"""As much of a NATS client as a worker needs. It has no TLS and does not reconnect."""

import itertools
import json
import queue
import socket
import threading
import uuid
from collections import namedtuple
from urllib.parse import unquote, urlsplit

# headers has a list of values for each name. status is the server's own word, such as "408" for an empty pull.
Message = namedtuple("Message", "reply status headers body")


class NATSError(Exception):
    pass


class Connection:
    def __init__(self, url, on_lost):
        address = urlsplit(url if "//" in url else "//" + url)
        self._socket = socket.create_connection((address.hostname, address.port or 4222), timeout=15)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input, self._writing = self._socket.makefile("rb"), threading.Lock()
        self._handlers, self._numbers = {}, itertools.count()

        info = json.loads(self._input.readline().removeprefix(b"INFO") or "{}")
        if info.get("tls_required") or address.scheme == "tls":
            raise NATSError("this worker has no TLS")
        hello = {"verbose": False, "headers": True, "no_responders": True}
        if address.password:
            hello |= {"user": unquote(address.username), "pass": unquote(address.password)}
        elif address.username:
            hello["auth_token"] = unquote(address.username)
        self._send(f"CONNECT {json.dumps(hello)}\r\nPING\r\n".encode())
        if not (line := self._input.readline()).startswith(b"PONG"):
            raise NATSError(f"the server answered {line.decode().strip()!r}")
        self._socket.settimeout(300)  # a server pings every two minutes
        threading.Thread(target=self._read, args=[on_lost], daemon=True).start()

    def subscribe(self, subject, handler):
        """handler takes a Message, and must not wait."""
        number = str(next(self._numbers))
        self._handlers[number] = handler
        self._send(f"SUB {subject} {number}\r\n".encode())
        return number

    def publish(self, subject, body, headers=None, reply=""):
        head = b""
        if headers:
            head = ("NATS/1.0\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n").encode()
        self._send(f"HPUB {subject} {reply} {len(head)} {len(head) + len(body)}\r\n".encode() + head + body + b"\r\n")

    def request(self, subject, body, headers=None, timeout=3):
        """Returns the first reply, or None."""
        # A pulled message keeps its own subject, so only a subscription can tell whose reply it is.
        inbox, replies = "_INBOX." + uuid.uuid4().hex, queue.SimpleQueue()
        number = self.subscribe(inbox, replies.put)
        try:
            self.publish(subject, body, headers, inbox)
            return replies.get(timeout=timeout)
        except queue.Empty:
            return None
        finally:
            del self._handlers[number]
            self._send(f"UNSUB {number}\r\n".encode())

    def call(self, subject, body, headers=None):
        """Makes a request of JetStream, or stores a message in a stream. Returns None for "no such message"."""
        reply = self.request(subject, body if isinstance(body, bytes) else json.dumps(body).encode(), headers)
        if not reply or reply.status:
            raise NATSError(f"no answer on {subject}")
        answer = json.loads(reply.body)
        if error := answer.get("error"):
            if error.get("err_code") == 10037:
                return None
            raise NATSError(f"{subject}: {error['description']}")
        return answer

    def pull(self, stream, consumer):
        """Waits up to a second for one message. One that comes too late is delivered again when its lease ends."""
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}"
        message = self.request(subject, b'{"batch": 1, "expires": 1000000000}')
        if not message or message.status not in ("", "408"):
            raise NATSError(f"a pull for {consumer} failed")
        return None if message.status else message

    def _send(self, data):
        with self._writing:
            self._socket.sendall(data)

    def _read(self, on_lost):
        reason = "the server closed the connection"
        try:
            while line := self._input.readline().decode():
                match line.split():
                    case ["MSG", _, number, *reply, size]:
                        self._deliver(number, reply, 0, int(size))
                    case ["HMSG", _, number, *reply, head, size]:
                        self._deliver(number, reply, int(head), int(size))
                    case ["PING"]:
                        self._send(b"PONG\r\n")
                    case ["-ERR", *_]:
                        raise NATSError(line.strip())
        except Exception as error:
            reason = str(error)
        on_lost(reason)

    def _deliver(self, number, reply, head, size):
        data = self._input.read(size + 2)
        first, *lines = data[:head].decode(errors="replace").split("\r\n")
        headers = {}
        for name, _, value in (line.partition(":") for line in lines if line):
            headers.setdefault(name, []).append(value.strip())
        status = "".join(first.split()[1:2])
        if handler := self._handlers.get(number):
            handler(Message("".join(reply), status, headers, data[head:size]))
