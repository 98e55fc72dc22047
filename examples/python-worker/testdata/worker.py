"""An activity that does what its input says, and prints each run."""

import os
import time

import durajet


def step(attempt, order):
    os.write(1, f"ran {order['text'][:10]} as {attempt.idempotency_key}\n".encode())
    if order["text"] == "count":
        attempt.save_progress((attempt.progress() or 0) + 1)
        order["text"] = f"run {attempt.progress()}"
    if attempt.number <= order["failures"]:
        raise durajet.Failure("declined", kind="test.declined", permanent=order["permanent"], retry_after=order["retryAfter"])
    while order["until"] and not os.path.exists(order["until"]):
        if attempt.cancelled.wait(0.02):
            raise durajet.Failure("stopped as asked")
    match order["text"]:
        case "raise":
            return 1 / 0
        case "not JSON":
            return float("nan")
        case "too large":
            return "a" * (65 << 20)
        case "hang":
            time.sleep(3600)
        case "die":
            os._exit(9)
    return order["text"] + (f" after {attempt.previous['message']}" if attempt.previous else "")


durajet.main("test", {"step": step})
