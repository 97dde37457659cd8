"""An analysis's command, made from its declaration. Its options are read as a query string's are."""

from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

from nodewise.cli.running import run
from nodewise.declaration import Analysis, Side
from nodewise.requests.options import Kind, kinds_of
from nodewise.requests.request import DATA

_METAVARS = {int: "INTEGER", float: "NUMBER", str: "TEXT"}
_FILE = "A table in any format that is read, such as CSV, xlsx or Parquet, or a 10x folder. - is standard input."


def add_command(app: typer.Typer, analysis: Analysis[Any, Any]) -> None:
    def command(**options: Any) -> None:
        format, output = options.pop("format"), options.pop("output")
        paths = {DATA: options.pop("file", None)} | {name: options.pop(name) for name in analysis.sides_taken}
        files = {name: path for name, path in paths.items() if path is not None}
        lists = {name: [str(given)] if isinstance(given, bool) else given or [] for name, given in options.items()}
        run(analysis, files, [(name, text) for name, texts in lists.items() for text in texts], format, output)

    fields = analysis.options.model_fields
    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            *_in_and_out(analysis),
            *(_option(name, kind, fields[name].description or "") for name, kind in kinds_of(analysis.options).items()),
        ]
    )
    app.command(analysis.name, help=analysis.description.replace("`", ""), short_help=f"{analysis.summary}.")(command)


def _in_and_out(analysis: Analysis[Any, Any]) -> list[Parameter]:
    format_option = typer.Option(
        metavar="|".join(["table", *analysis.formats]),
        help="By default: what the suffix of --output says, a table in a terminal, and otherwise JSON.",
    )
    output_option = typer.Option("--output", "-o", metavar="FILE", help="Write the result here.")
    file = Parameter("file", Parameter.KEYWORD_ONLY, annotation=Annotated[Path, typer.Argument(help=_FILE)])
    return [
        *([file] if analysis.takes_data else []),
        *map(_side, analysis.sides_taken.values()),
        _parameter("format", Annotated[str | None, format_option]),
        _parameter("output", Annotated[Path | None, output_option]),
    ]


def _side(side: Side) -> Parameter:
    option = typer.Option(metavar="FILE", help=side.description.replace("`", "") + "  [required]" * side.required)
    return _parameter(side.name, Annotated[Path | None, option])


def _option(name: str, kind: Kind, description: str) -> Parameter:
    flag, description = name.replace("_", "-"), description.replace("`", "")
    if isinstance(kind.default, str | int | float):
        description += f"  [default: {str(kind.default).lower()}]"
    if kind.shape == "pairs":
        description += " Repeat it for each pair."
    if kind.scalar is bool:
        return _parameter(name, Annotated[bool | None, typer.Option(f"--{flag}/--no-{flag}", help=description)])
    one = "|".join(kind.choices if kind.choices and kind.scalar is str else [_METAVARS[kind.scalar], *kind.choices])
    metavar = {"one": one, "list": f"{one},...", "pairs": "A,B"}[kind.shape]
    return _parameter(name, Annotated[list[str] | None, typer.Option(f"--{flag}", metavar=metavar, help=description)])


def _parameter(name: str, annotation: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
