"""The diagnostics of a fit."""

from nodewise.schemas.result import Findings


class Diagnostics(Findings):
    """Whether to trust the fit."""
