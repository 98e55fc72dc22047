"""One task, from its claim to its acknowledgement."""

import json
import logging
import re
import threading
import time
import traceback
from datetime import datetime

from .activity import Attempt, Failure
from .nats import NATSError

ACKNOWLEDGE, GIVE_BACK, PUT_OFF = b"+ACK", b"-NAK", b'-NAK {"delay": 2000000000}'
MAX_STRIKES, SUSPECT_AFTER = 5, 3
MAX_INLINE, MAX_PAYLOAD = 896 << 10, 64 << 20
SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


class Delivery:
    """What a message says of itself, in its headers and in the subject that acknowledges it."""

    def __init__(self, message):
        tokens = message.reply.split(".")
        count, sequence, _, stored = tokens[4:8] if len(tokens) == 9 else tokens[6:10]
        self.reply, self.headers, self.stored = message.reply, message.headers, int(stored) / 1e9
        self.copy = int(message.headers.get("Durajet-Copy", [sequence])[0])
        self.redelivered = int(count) > 1 or "Durajet-Copy" in message.headers


def failed(*message, **advice):
    return {"failure": Failure(*message, **advice).fields}


class Task:
    def __init__(self, worker, delivery, event):
        self.worker, self.hub, self.delivery = worker, worker.hub, delivery
        self.id, self.data, self.attempt = event["id"], event["data"], Attempt(worker.hub, event)
        self.owner, self.strikes_key = delivery.headers["Durajet-Owner"][0], "strikes." + self.id
        self.parcel = delivery.headers.get("Durajet-Object", [""])[0]
        self.granted = self.closed = False
        self.settled = threading.Event()
        self.code = threading.Thread(target=self.call, daemon=True)

    def see_through(self):
        threading.Thread(target=self.keep_lease, daemon=True).start()
        try:
            disposition = self.decide()
            if disposition == ACKNOWLEDGE and self.delivery.redelivered:
                self.hub.delete(self.strikes_key)
            if disposition == ACKNOWLEDGE and self.parcel:
                self.hub.delete_parcel(self.parcel)
        except NATSError as error:
            logging.warning("task %s will come again: %s", self.id, error)
            disposition = PUT_OFF
        finally:
            self.attempt._end(succeeded=False)
            self.settled.set()
        self.hub.nats.publish(self.delivery.reply, disposition)

    def decide(self):
        # Claiming every task costs a round trip, and spares the rules for when a claim can be skipped.
        while (answer := self.claim()) == "unavailable":
            if self.worker.stopping.wait(0.1):
                if not self.delivery.redelivered:
                    self.hub.put(self.strikes_key, b"0")
                return GIVE_BACK
        match answer:
            case "closed":
                return ACKNOWLEDGE
            case "taken":
                return PUT_OFF
            case "cancelled":
                self.attempt.cancelled.set()
        self.granted = True
        strikes = int(self.hub.get(self.strikes_key) or 1) if self.delivery.redelivered else 0
        if self.attempt.cancelled.is_set():
            return self.report(failed("cancelled", kind="durajet.cancelled"))
        if strikes >= MAX_STRIKES:
            return self.report(failed("the task killed its worker five times", kind="durajet.killed-worker", permanent=True))
        if not strikes and "startBy" in self.data and time.time() > datetime.fromisoformat(self.data["startBy"]).timestamp():
            return self.report(failed("no worker took the attempt before the retry timeout", kind="durajet.too-late"))
        if strikes < SUSPECT_AFTER:
            return self.run(strikes)
        if not self.worker.suspect.acquire(timeout=1):
            return PUT_OFF
        try:
            return self.run(strikes)
        finally:
            self.worker.suspect.release()

    def run(self, strikes):
        if self.delivery.redelivered:
            self.hub.put(self.strikes_key, b"%d" % (strikes + 1))
        try:
            self.input = json.loads(self.hub.read_parcel(self.parcel)) if self.parcel else self.data.get("input")
        except (ValueError, RecursionError) as error:
            return self.report(failed(f"bad input: {error}", kind="durajet.bad-payload", permanent=True))
        if isinstance(self.input, dict) and list(self.input) == ["$encoded"]:
            return self.report(failed("the input is encoded, and this worker has no codec", kind="durajet.bad-payload"))
        limit = sum(float(number) * SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([^\d.]+)", self.data.get("timeout", "")))
        began = time.monotonic()
        self.code.start()
        while self.code.join(0.05) or self.code.is_alive():
            if self.closed:
                return ACKNOWLEDGE
            if limit and time.monotonic() - began > limit:
                self.attempt.cancelled.set()
                return self.report(failed(f"the attempt timed out after {self.data['timeout']}", kind="durajet.attempt-timeout"))
            if self.worker.drained.is_set():
                self.attempt.cancelled.set()
                self.hub.put(self.strikes_key, b"%d" % strikes)  # stopping a worker is not the task's fault
                return GIVE_BACK
        return self.report(self.outcome)

    def call(self):
        try:
            self.outcome = {"output": self.worker.activities[self.data["name"]](self.attempt, self.input)}
        except Failure as failure:
            self.outcome = {"failure": failure.fields}
        except BaseException as error:
            self.outcome = failed(f"{type(error).__name__}: {error}")
            self.outcome["failure"]["stack"] = traceback.format_exc()[-2000:]

    def report(self, outcome):
        try:
            output = json.dumps(outcome.get("output"), allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
            if len(output) > MAX_PAYLOAD:
                raise ValueError(f"it is {len(output)} bytes; the limit is 64 MiB")
        except (TypeError, ValueError, RecursionError) as error:
            return self.report(failed(f"bad result: {error}", kind="durajet.bad-payload", permanent=True))
        self.attempt._end(succeeded=False)  # before the next attempt can begin
        about = {"instance": self.attempt.instance, "task": self.id}
        if len(output) > MAX_INLINE:
            outcome = {"object": self.insist(lambda: self.hub.put_parcel(output))}
        body = json.dumps(about | outcome, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")

        def send():
            if "object" in outcome or self.ask("result", body) != "closed":
                self.hub.store_result(self.attempt.instance, body)

        self.insist(send)
        self.attempt._end(succeeded="failure" not in outcome)
        return ACKNOWLEDGE

    def insist(self, write):
        while True:
            try:
                return write()
            except NATSError:
                if self.worker.drained.wait(0.1):
                    raise

    def keep_lease(self):
        due = time.monotonic()
        while not self.settled.wait((due := max(due + 1, time.monotonic())) - time.monotonic()):
            self.hub.nats.publish(self.delivery.reply, b"+WPI")
            if self.granted and (answer := self.claim(running=True)) in ("cancelled", "closed"):
                self.closed = answer == "closed"
                self.attempt.cancelled.set()

    def claim(self, running=False):
        claim = {
            "instance": self.attempt.instance, "task": self.id, "worker": self.worker.id, "running": running,
            "copy": self.delivery.copy, "ageMs": int((time.time() - self.delivery.stored) * 1000),
            "redelivered": self.delivery.redelivered, "resent": "Durajet-Resent" in self.delivery.headers,
            "sending": self.data.get("cause", int(self.id.rpartition(".")[2])),
        }
        return self.ask("claim", json.dumps(claim).encode(), timeout=1 if running else 3)

    def ask(self, what, body, timeout=3):
        reply = self.hub.nats.request(f"{self.owner}.{what}", body, timeout=timeout)
        return reply.body.decode() if reply and reply.body else "unavailable"
