"""A hub's subjects and stores."""

import base64
import re


class Hub:
    def __init__(self, nats, name):
        self.nats, self.name = nats, name

    def subject(self, *tokens):
        return ".".join(["durajet", self.name, *tokens])

    def store(self, name):
        return f"DURAJET_{self.name}_{name}"

    def store_result(self, instance, body):
        token = re.sub(rb"[^A-Za-z0-9_-]", lambda byte: b"%%%02X" % byte[0][0], instance.encode())
        self.nats.call(self.subject("result", token.decode()), body)

    def get(self, key):
        """Returns the value of a key of STATE, or no bytes."""
        return self._message("KV_" + self.store("STATE"), last_by_subj=self._key(key))[1]

    def put(self, key, value):
        self.nats.call(self._key(key), value)

    def delete(self, key):
        self.nats.call(self._key(key), b"", {"KV-Operation": "PURGE", "Nats-TTL": "1s"})

    def _key(self, key):
        return f"$KV.{self.store('STATE')}.{key}"

    def _message(self, stream, **which):
        """Reads from the stream's leader: a direct get may be stale."""
        answer = self.nats.call("$JS.API.STREAM.MSG.GET." + stream, which)
        return (answer["message"]["seq"], base64.b64decode(answer["message"].get("data", ""))) if answer else (0, b"")
