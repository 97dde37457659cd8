"""One self-contained HTML file to send to a colleague."""

from typing import Any

from markupsafe import Markup

from nodewise.exports import AnyResult, methods
from nodewise.exports.markup import filled
from nodewise.exports.path_plot import drawn, plot_of
from nodewise.exports.picture import picture
from nodewise.exports.records import weight_of
from nodewise.schemas.fit import FitResult

MOST_ROWS = 500


def fit(result: FitResult) -> bytes:
    plot = plot_of(result)
    return _page(result, "Network report", methods.fit(result), plot=plot and Markup(drawn(plot)))


def inference(result: AnyResult) -> bytes:
    return _page(result, "Tested edges", methods.inference(result))


def stability(result: AnyResult) -> bytes:
    return _page(result, "Stability of the network", methods.stability(result))


def _page(result: AnyResult, title: str, paragraph: str, **parts: Any) -> bytes:
    return filled(
        "report.html",
        result=result,
        title=title,
        methods=paragraph,
        picture=Markup(picture(result)),
        edges=result["edges"][:MOST_ROWS],
        nodes=sorted(result.get("nodes", ()), key=lambda node: -node["strength"])[:MOST_ROWS],
        weight_of=weight_of,
        **parts,
    ).encode()
