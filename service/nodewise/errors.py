"""What can go wrong, in the user's terms. Interfaces decide how each error is shown."""

from collections.abc import Sequence
from dataclasses import dataclass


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


def option_error(option: str, message: str) -> InputError:
    return InputError(message, [Fault(message, pointer=f"/options/{option}")])
