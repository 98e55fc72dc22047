"""A Durajet worker on Python's standard library alone. docs/workers.md has the protocol that it follows."""

from .activity import Attempt, Failure
from .worker import main

__all__ = ["Attempt", "Failure", "main"]
