"""What can go wrong, in the user's terms. Interfaces decide how each error is shown."""

from collections.abc import Sequence
from dataclasses import dataclass

MOST_FAULTS = 10
"""That one error lists."""


@dataclass(frozen=True)
class Fault:
    """One wrong cell or option: at a JSON `pointer`, or at a file's `line` (from 1) and `column` name."""

    detail: str
    pointer: str | None = None
    line: int | None = None
    column: str | None = None


class NodewiseError(Exception):
    """An error whose message is written for the user."""

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = tuple(faults)


class InputError(NodewiseError, ValueError):
    """The data or the options cannot be analysed as they are."""


class LimitError(InputError):
    """The input is larger than a stated limit."""


class Cancelled(NodewiseError):
    """The work was stopped before it finished."""


def error_at(pointer: str, message: str) -> InputError:
    return InputError(message, [Fault(message, pointer=pointer)])


def option_error(option: str, message: str) -> InputError:
    return error_at(f"/options/{option}", message)


def pointer_token(key: str) -> str:
    """Users' text as one step of a JSON pointer."""
    return key[:60].replace("~", "~0").replace("/", "~1")


class Busy(NodewiseError):
    """Too much is waiting."""


class MemoryExceeded(LimitError):
    """The work would not fit in memory even if nothing else ran."""


class Unavailable(NodewiseError):
    """Something that the work needs is lacking for now."""


class MemoryTaken(Unavailable):
    """Other work holds the memory."""


class JobsUnavailable(Unavailable):
    """Jobs cannot be stored or cannot run."""


class NotReady(Unavailable):
    """The service is starting or stopping."""


class DeadlinePassed(Cancelled):
    """The work took longer than a direct call may."""
