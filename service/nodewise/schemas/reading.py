"""How an input becomes a table: the options that steer it, and the account of what was done."""

from pydantic import Field
from typing_extensions import TypedDict

from nodewise.schemas.base import Options


class TableOptions(Options):
    transpose: bool = Field(False, description="The features are in rows and the observations in columns.")
    columns: list[str] | None = Field(None, description="Use only these columns as nodes.")
    exclude: list[str] | None = Field(None, description="Leave these columns out.")
    n_samples: int | None = Field(
        None,
        ge=4,
        le=10**12,
        description="The input is a correlation or covariance matrix of this many observations.",
    )


class Reading(TypedDict):
    """How the input was read."""

    format: str
    """The kind of input."""
