"""Takes tasks as there is room for them, and stops without losing any."""

import argparse
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
import uuid

from .hub import Hub
from .nats import Connection, NATSError
from .task import ACKNOWLEDGE, Delivery, Task


class Worker:
    def __init__(self, hub, activities, concurrency):
        self.hub, self.activities, self.concurrency, self.id = hub, activities, concurrency, uuid.uuid4().hex
        self.tasks = {}  # by id
        self.stopping, self.drained = threading.Event(), threading.Event()
        self.suspect = threading.Lock()  # held by the one task that may be killing workers

    def run(self, drain_timeout):
        self.hub.nats.subscribe(self.hub.subject("abort"), self.on_abort)
        self.answer_pings()
        for activity in self.activities:
            self.attach(activity)
        pullers = [threading.Thread(target=self.serve, args=[activity], daemon=True) for activity in self.activities]
        for puller in pullers:
            puller.start()
        logging.info("worker ready")
        self.stopping.wait()
        logging.info("worker stopping")
        deadline = time.monotonic() + drain_timeout
        while self.tasks or any(puller.is_alive() for puller in pullers):
            if time.monotonic() > deadline:
                self.drained.set()
            time.sleep(0.05)
        self.hub.nats.request("$JS.API.INFO", b"")  # by its answer, the server has read the acknowledgements

    def attach(self, activity):
        stream = self.hub.store("TASKS")
        self.hub.nats.call(f"$JS.API.CONSUMER.CREATE.{stream}.{activity}.{self.hub.subject('task', activity)}", {
            "stream_name": stream,
            "config": {
                "durable_name": activity, "filter_subject": self.hub.subject("task", activity),
                "ack_policy": "explicit", "ack_wait": 5 * 10**9, "max_ack_pending": -1, "max_waiting": 16384,
            },
        })

    def serve(self, activity):
        slots = threading.Semaphore(self.concurrency)
        while not self.stopping.is_set():
            if not slots.acquire(timeout=0.1):
                continue
            task = None
            try:
                if message := self.hub.nats.pull(self.hub.store("TASKS"), activity):
                    task = self.admit(activity, message)
            except NATSError as error:
                logging.warning("%s; will keep trying", error)
                self.stopping.wait(1)
            if task:
                threading.Thread(target=self.work, args=[task, slots], daemon=True).start()
            else:
                slots.release()

    def admit(self, activity, message):
        try:
            delivery, body = Delivery(message), json.loads(message.body)
            if isinstance(body, list):
                return self.split(activity, delivery, body)
            task = Task(self, delivery, body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            logging.error("dropped a message that is not a task: %s", type(error).__name__)
            return self.hub.nats.publish(message.reply, b"+TERM")
        # A second delivery of a task that runs here is left alone, and comes again when its lease ends.
        return task if self.tasks.setdefault(task.id, task) is task else None

    def split(self, activity, delivery, pack):
        """Puts each task of a pack back by itself. Only a Go worker of the same activity asks for packs."""
        for event, owner in zip(pack, delivery.headers["Durajet-Owner"], strict=True):
            self.hub.nats.publish(delivery.reply, b"+WPI")
            if not delivery.redelivered:
                self.hub.put("strikes." + event["id"], b"0")
            self.hub.nats.call(self.hub.subject("task", activity), event, {"Durajet-Owner": owner, "Durajet-Copy": delivery.copy})
        self.hub.nats.publish(delivery.reply, ACKNOWLEDGE)

    def work(self, task, slots):
        try:
            task.see_through()
        finally:
            del self.tasks[task.id]
            if task.code.is_alive():
                task.code.join()  # code that outlives its timeout still takes room
            slots.release()

    def answer_pings(self):
        """Shows this worker to operators, also while it is too busy to pull."""
        started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        about = {"id": self.id, "host": socket.gethostname(), "startedAt": started, "activities": list(self.activities)}

        def answer(ping):
            if ping.reply:
                self.hub.nats.publish(ping.reply, json.dumps(about).encode())

        for subject in ["worker", *(f"worker.{activity}" for activity in self.activities)]:
            self.hub.nats.subscribe(self.hub.subject(subject), answer)

    def on_abort(self, message):
        for task_id in message.body.decode().split():
            if task := self.tasks.get(task_id):
                task.attempt.cancelled.set()


def main(hub, activities):
    """Serves activities, a dict of functions by name, until SIGTERM or Ctrl-C."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--server", default=os.environ.get("NATS_URL", "nats://127.0.0.1:4222"))
    parser.add_argument("--hub", default=hub)
    parser.add_argument("--concurrency", type=int, default=16, help="tasks of each activity at once")
    parser.add_argument("--drain-timeout", type=float, default=25, help="seconds for tasks to finish on a stop")
    options = parser.parse_args()
    if options.concurrency < 1:
        parser.error("--concurrency must be at least 1")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

    def lost(reason):
        logging.error("lost NATS: %s", reason)
        os._exit(1)  # the tasks move to other workers

    try:
        worker = Worker(Hub(Connection(options.server, lost), options.hub), activities, options.concurrency)
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: worker.stopping.set())
        worker.run(options.drain_timeout)
    except (OSError, ValueError, NATSError) as error:
        sys.exit(f"cannot serve hub {options.hub}: {error}. NATS must be up, and an orchestrator must have made the hub.")
