"""What an activity sees. It is a function of an Attempt and an input, and returns anything that JSON can hold."""

import threading


class Attempt:
    def __init__(self, event):
        data, run = event["data"], event["id"].partition(".")[0]
        self.instance = event["subject"]
        self.number = data["attempt"]
        self.previous = data.get("previous")  # the failure of the attempt before
        self.idempotency_key = f"{run}.{data['call']}" if "call" in data else event["id"]
        # A thread cannot be stopped from outside, so long activities should watch this.
        self.cancelled = threading.Event()


class Failure(Exception):
    """An error with advice. Go matches its kind with errors.Is and durable.NewError. retry_after is in seconds."""

    def __init__(self, message, kind=None, permanent=False, retry_after=0):
        super().__init__(message)
        self.fields = {"message": str(message)[:1000], "permanent": bool(permanent)}
        if kind:
            self.fields["chain"] = [{"kind": str(kind)}]
        if retry_after > 0:
            self.fields["retryAfter"] = f"{min(retry_after, 9e9):f}s"
