"""An input from the file system: a file, standard input, or a Matrix Market file with its name files.

These are found as Cell Ranger, STARsolo, kallisto and GEO lay them out.
"""

import io
import re
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

from nodewise.errors import InputError, LimitError
from nodewise.findings import listed
from nodewise.limits import Limits
from nodewise.tables.bounds import check_expanded

_MATRIX = re.compile(r"(.*?)(?:matrix)?\.mtx(?:\.gz)?", re.DOTALL)
_NAME_FILES = {"features": "(features|genes)", "samples": "(barcodes|cells|samples)"}


def read_file(path: Path, limits: Limits) -> bytearray:
    """`-` is standard input. A pipe has no size to ask for, so the limit is checked while reading."""
    content = bytearray()
    try:
        if (archive := _zipped(path, limits)) is not None:
            return bytearray(archive)
        with sys.stdin.buffer if path == Path("-") else path.open("rb") as stream:
            while len(content) <= limits.max_body_bytes and (piece := stream.read(2**20)):
                content += piece
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > limits.max_body_bytes:
        raise LimitError(
            f"{path} is larger than the limit of {limits.max_body_bytes:,} bytes. NODEWISE_MAX_BODY_BYTES raises it."
        )
    return content


def matrix_files(names: Iterable[str], wanted: str | None = None) -> dict[str, str]:
    """Which file is the `matrix`, and which name its `features` and `samples`. They share a folder and a prefix."""
    visible = sorted(name for name in names if not name.rpartition("/")[2].startswith("."))
    matrices = [match for name in visible if wanted in (None, name) and (match := _MATRIX.fullmatch(name))]
    if len(matrices) != 1:
        found = f"several: {listed([match[0][-40:] for match in matrices])}" if matrices else "none"
        raise InputError(f"A folder or archive must hold one Matrix Market file (.mtx), and this has {found}.")
    [matrix] = matrices
    files = {"matrix": matrix[0]}
    for part, stem in _NAME_FILES.items():
        for prefix in (re.escape(matrix[0][: matrix[0].rfind("/") + 1]), re.escape(matrix[1]) + "[._-]?"):
            for name in filter(re.compile(rf"{prefix}{stem}\.(tsv|txt)(\.gz)?").fullmatch, visible):
                files[part] = name
    return files


def _zipped(path: Path, limits: Limits) -> bytes | None:
    """A folder, or a Matrix Market file with the name files beside it, as one archive. None for any other path."""
    if not path.is_dir() and not (_MATRIX.fullmatch(path.name) and path.is_file()):
        return None
    folder, wanted = (path, None) if path.is_dir() else (path.parent, path.name)
    names = matrix_files((each.name for each in folder.iterdir() if each.is_file()), wanted).values()
    check_expanded(sum((folder / name).stat().st_size for name in names), limits)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), (folder / name).read_bytes())
    return content.getvalue()
