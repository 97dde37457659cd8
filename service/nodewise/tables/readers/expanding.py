"""Formats that can expand without bound are read by their libraries, in the capped process.

The module of such a format has two functions. `memory(body, limits)` checks the sizes that the file states, and
returns the bytes that they call for. `read(body, options, limits)` returns a grid or an assay, and may use no more.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from nodewise.errors import LimitError
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables.bounds import MIB, Bytes
from nodewise.tables.grid import Grid
from nodewise.tables.readers import capped
from nodewise.tables.readers.source import Source, damage_refused


@dataclass(frozen=True)
class CappedFormat:
    module: str
    description: str
    understands: tuple[str, ...] = ()
    advice: str = "Write it again, or save it as CSV."

    def open_source(self, body: Bytes, limits: Limits) -> Source:
        allowance = self._call(opening_allowance(len(body)), "memory", body, limits) + 2 * len(body) + 32 * MIB

        def read(options: TableOptions) -> Grid:
            found = self._call(allowance, "read", body, options, limits)
            return found if isinstance(found, Grid) else found.grid()

        return Source(self.description, allowance + capped.INTERPRETER, read, self.understands)

    def load(self) -> None:
        """Import the library in the capped process, at no cost to a file's allowance."""
        capped.call(2**30, self._import)

    def _call(self, allowance: int, function: str, *arguments: Any) -> Any:
        self.load()
        try:
            return capped.call(allowance, self._run, function, *arguments)
        except MemoryError:
            problem = f"This is {self.description}, but it is damaged or expands to far more than its size suggests."
            raise LimitError(f"{problem} {self.advice}") from None

    def _import(self) -> None:
        import_module(f"{__package__}.{self.module}")

    def _run(self, function: str, body: Bytes, *arguments: Any) -> Any:
        with damage_refused(self.description, BaseException):  # A panic in a Rust library is no Exception.
            return getattr(import_module(f"{__package__}.{self.module}"), function)(body, *arguments)


def opening_allowance(size: int) -> int:
    return 4 * size + min(100 * size, 128 * MIB) + 32 * MIB
