"""A hub's subjects and stores."""

import base64
import hashlib
import json
import re
import uuid

CHUNK = 512 << 10


class Hub:
    def __init__(self, nats, name):
        self.nats, self.name = nats, name
        self.objects = self.store("OBJECTS")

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

    def read_parcel(self, name):
        """Returns the contents of an object. With a NATS library, this and the next two are a call each."""
        info, body, sequence = self._info(name), bytearray(), 0
        if not info:
            raise ValueError(f"the object {name} does not exist")
        for _ in range(info["chunks"]):
            sequence, chunk = self._message("OBJ_" + self.objects, seq=sequence + 1, next_by_subj=self._chunks(info))
            body += chunk
        if len(body) != info["size"]:
            raise ValueError(f"the object {name} is not whole")
        return body

    def put_parcel(self, body):
        starts = range(0, len(body), CHUNK)
        info = {
            "name": "parcel-" + uuid.uuid4().hex, "bucket": self.objects, "nuid": uuid.uuid4().hex, "size": len(body),
            "chunks": len(starts), "digest": "SHA-256=" + base64.urlsafe_b64encode(hashlib.sha256(body).digest()).decode(),
        }
        for start in starts:
            self.nats.call(self._chunks(info), body[start:start + CHUNK])
        self.nats.call(self._meta(info["name"]), info)
        return info["name"]

    def delete_parcel(self, name):
        if info := self._info(name):
            for subject in self._chunks(info), self._meta(name):
                self.nats.call("$JS.API.STREAM.PURGE.OBJ_" + self.objects, {"filter": subject})

    def _info(self, name):
        return json.loads(self._message("OBJ_" + self.objects, last_by_subj=self._meta(name))[1] or "null")

    def _meta(self, name):
        return f"$O.{self.objects}.M.{base64.urlsafe_b64encode(name.encode()).decode()}"

    def _chunks(self, info):
        return f"$O.{self.objects}.C.{info['nuid']}"

    def _key(self, key):
        return f"$KV.{self.store('STATE')}.{key}"

    def _message(self, stream, **which):
        """Reads from the stream's leader: a direct get may be stale."""
        answer = self.nats.call("$JS.API.STREAM.MSG.GET." + stream, which)
        return (answer["message"]["seq"], base64.b64decode(answer["message"].get("data", ""))) if answer else (0, b"")
