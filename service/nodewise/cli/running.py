"""Runs an analysis from a file to the terminal, a pipe or another file."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from nodewise.declaration import Analysis
from nodewise.errors import InputError
from nodewise.labels import printable
from nodewise.requests.files import read_file
from nodewise.requests.handler import Handler
from nodewise.requests.options import Texts
from nodewise.requests.request import Request
from nodewise.runtime.resources import Resources
from nodewise.settings import read_settings

TABLE = "table"
_QUIET_SECONDS = 1.0


def run(
    analysis: Analysis[Any, Any], files: Mapping[str, Path], texts: Texts, format: str | None, output: Path | None
) -> None:
    """`files` holds the paths of the request's inputs, by their names."""
    output = None if output == Path("-") else output
    format, settings = format or _default_format(analysis, output), read_settings()
    _check_paths(output, files)
    in_terminal = output is None and sys.stdout.isatty()
    inputs = {name: read_file(file, settings) for name, file in files.items()}
    request = Request(analysis, inputs, texts, "json" if format == TABLE else format)
    with closing(Resources(settings)) as resources, progress_bar(analysis.name) as report:
        handler = Handler(resources.context(report=report), lambda cost: resources.memory.check_fits(cost.memory))
        result = handler.result(request)
    if format == TABLE:
        from nodewise.cli.terminal import render

        content = render(analysis, result, in_terminal)
    else:
        content = handler.render(result, request.export)
        if in_terminal:
            content = "\n".join(map(printable, content.decode().splitlines())).encode()
    _write(content, output)
    if format not in (TABLE, "json", "html"):
        _warn(result)


def _default_format(analysis: Analysis[Any, Any], output: Path | None) -> str:
    if output is None:
        return TABLE if sys.stdout.isatty() else "json"
    suffixes = {export.suffix: name for name, export in reversed(list(analysis.formats.items()))}
    known = {"": "json", ".txt": TABLE, **suffixes}
    if output.suffix.lower() not in known:
        raise InputError(
            f"{analysis.name} writes no {output.suffix} files. Use {', '.join(suffixes)}, or give --format."
        )
    return known[output.suffix.lower()]


def _check_paths(output: Path | None, files: Mapping[str, Path]) -> None:
    """This comes before the work, so that none is lost."""
    if list(files.values()).count(Path("-")) > 1:
        raise InputError("Only one of the files can come from standard input.")
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: {'it is a folder' if output.is_dir() else 'its folder is missing'}.")
    for file in files.values():
        if output.exists() and file.exists() and output.samefile(file):
            raise InputError(f"The result would overwrite the data in {file}. Choose another --output.")


def _write(content: bytes, output: Path | None) -> None:
    ending = b"" if content.endswith(b"\n") else b"\n"
    try:
        if output is not None:
            output.write_bytes(content + ending)
        else:
            sys.stdout.buffer.write(content + ending)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {output or 'the result'}: {error.strerror}.") from None


def _warn(result: Mapping[str, Any]) -> None:
    """Most formats have no place for findings."""
    for finding in result.get("diagnostics", {}).get("findings", ()):
        if finding["severity"] == "warning":
            print(f"warning: {printable(finding['message'])}", file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, which appears only once the work has taken a while."""
    done, ended = [0.0], threading.Event()

    def report(share: float) -> None:
        done[0] = max(done[0], share)

    def draw() -> None:
        if not sys.stderr.isatty() or ended.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task(label, total=1.0)
            while not ended.wait(0.1):
                bar.update(task, completed=done[0], refresh=True)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield report
    finally:
        ended.set()
        drawer.join()
