"""Whatever is done to a file, reading it gives a sound table or a clean refusal."""

import os
import random

import numpy as np
import pytest

from nodewise.errors import InputError
from tests.tables.readers.test_binary import MIXED
from tests.tables.samples import LABELS, read, rows, text, with_column
from tests.tables.test_matrix import FORMS as MATRICES
from tests.tables.test_sizes import FORMS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
SEEDS = {
    **FORMS,
    **{name: MIXED[name] for name in ("polars parquet", "polars ipc", "feather", "stream")},
    "labelled": lambda: text([["Title"], *with_column("", LABELS)[:9]], ";").replace(".", ",").encode(),
    "headless": lambda: text(rows(names=None)[:5], " ").encode(),
    "utf-16": lambda: text().encode("utf-16"),
    "triangle": lambda: MATRICES["ragged triangle"].encode(),
    "tiny": lambda: b"a,b\n1,2\n",
    "tiny json": lambda: b'{"data":[[1,2],[3,4],[5,7],[1,1]],"names":["a","b"]}',
}
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'.-#[]{}:\\\0\xff1e"),
    b"NA",
    b"1e999",
    b"null",
    b"true",
    b"\n\n",
    b"Total",
]
OPTIONS = [
    {"transpose": True},
    {"n_samples": 50},
    {"header": True},
    {"header": False},
    {"skip_rows": 2},
    {"skip_footer": 3},
    {"separator": "space"},
    {"decimal": "comma"},
    {"label_column": "mood"},
    {"exclude": ["sleep"]},
    {"columns": ["mood", "pain"]},
    {"group": "arm"},
    {"missing_values": ["1", "a(b"]},
    *[{}] * 20,
]


def mutated(body, random):
    body = bytearray(body)
    for _ in range(random.choice([0, 1, 1, 2, 4, 12])):
        at, span = random.randrange(len(body) + 1), random.choice([1, 2, 8, 60])
        match random.randrange(8):
            case 0:
                del body[at : at + span]
            case 1:
                body[at:at] = random.choice(PIECES) * random.choice([1, 1, 3])
            case 2:
                body[at:at] = body[at : at + span]
            case 3 if span == 60:
                del body[at:]
            case 4:
                body[at : at + 1] = random.randbytes(1)
            case _:
                body[at : at + 1] = random.choice(PIECES)[:1]
    return bytes(body)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_tables_or_refusals(name):
    body = SEEDS[name]()
    for round_ in range(ROUNDS // 10 if name == "xlsx" else ROUNDS):
        chance = random.Random(f"{name} {round_}")
        try:
            table = read(mutated(body, chance), **chance.choice(OPTIONS) | chance.choice(OPTIONS))
        except InputError as error:
            shown = [str(error), *(fault.detail for fault in error.faults)]
            assert len(shown) <= 11
            assert all(0 < len(message.encode()) < 2000 for message in shown)
            continue
        assert table.values.dtype == np.float64
        assert len(set(table.names)) == table.values.shape[1] >= 2
        assert not np.isinf(table.values).any()
        assert table.complete == (not np.isnan(table.values).any())
        assert isinstance(table.row_name(len(table.values) - 1), str)
