"""Rows lost to missing cells."""

from collections.abc import Sequence

from nodewise.arrays import Floats, Mask
from nodewise.findings import Finding


def dropped_rows_finding(values: Floats, names: Sequence[str], absent: Mask, dropped: Mask) -> Finding:
    blamed = [name for name, count in zip(names, absent.sum(axis=0), strict=True) if count]
    message = f"{dropped.sum():,} of {len(dropped):,} rows were dropped for missing cells."
    return Finding(code="rows_dropped", severity="warning", message=message, nodes=blamed)
