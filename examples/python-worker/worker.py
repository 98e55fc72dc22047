"""Two activities of the hub "demo", in Python: python3 worker.py [--server URL] [--hub NAME]"""

import durajet


def greet(attempt, name):
    return f"Hello, {name}!"


def unreliable(attempt, failures):
    if attempt.number <= failures:
        raise durajet.Failure("the service is unavailable", kind="demo.unavailable")
    return {"attempts": attempt.number}


if __name__ == "__main__":
    durajet.main("demo", {"greet": greet, "unreliable": unreliable})
