"""What an activity sees. It is a function of an Attempt and an input, and returns anything that JSON can hold."""

import json
import threading

MAX_PROGRESS = 64 << 10


class Attempt:
    def __init__(self, hub, event):
        data, run = event["data"], event["id"].partition(".")[0]
        self.instance = event["subject"]
        self.number = data["attempt"]
        self.previous = data.get("previous")  # the failure of the attempt before
        self.idempotency_key = f"{run}.{data['call']}" if "call" in data else event["id"]
        # A thread cannot be stopped from outside, so long activities should watch this.
        self.cancelled = threading.Event()
        self._hub, self._key, self._saved, self._over = hub, "progress." + self.idempotency_key, False, False

    def save_progress(self, progress):
        """Stores how far the call has got, for its next attempt or its next worker."""
        if self._over:
            raise Failure("the attempt is over")  # it would overwrite what the next one saves
        if len(json.dumps(progress, allow_nan=False)) > MAX_PROGRESS:
            raise Failure("the progress is too large; the limit is 64 KiB", permanent=True)
        self._saved = True
        self._hub.put(self._key, {"instance": self.instance, "progress": progress})

    def progress(self):
        """Returns what the call last saved, or None."""
        if saved := self._hub.get(self._key):
            self._saved = True
            return json.loads(saved)["progress"]

    def _end(self, succeeded):
        self._over = True
        if succeeded and self._saved:
            self._hub.delete(self._key)


class Failure(Exception):
    """An error with advice. Go matches its kind with errors.Is and durable.NewError. retry_after is in seconds."""

    def __init__(self, message, kind=None, permanent=False, retry_after=0):
        super().__init__(message)
        self.fields = {"message": str(message)[:1000], "permanent": bool(permanent)}
        if kind:
            self.fields["chain"] = [{"kind": str(kind)}]
        if retry_after > 0:
            self.fields["retryAfter"] = f"{min(retry_after, 9e9):f}s"
