"""The options of the tuning rules, made from the rules' own fields."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model

from nodewise.estimation.selection import RULES
from nodewise.schemas.base import Options

_FIELDS = {field.name: field for rule in RULES.values() for field in fields(rule) if field.name != "seed"}

RULE_OPTIONS = {
    option: tuple(name for name, rule in RULES.items() if option in rule.__dataclass_fields__) for option in _FIELDS
}
"""The tuning rules on which each option has an effect."""

PURPOSES = " ".join(f"`{name}` {rule.purpose}." for name, rule in RULES.items())


def _declared(option: str) -> tuple[Any, Any]:
    field, rules = _FIELDS[option], " and ".join(f"`{rule}`" for rule in RULE_OPTIONS[option])
    metadata: dict[str, Any] = {**field.metadata, "description": f"{rules}: {field.metadata['description']}."}
    return field.type, Field(field.default, **metadata)


if TYPE_CHECKING:
    Tuning = str

    class RuleOptions(Options): ...
else:
    Tuning = Literal[tuple(RULES)]
    RuleOptions = create_model(
        "RuleOptions", __base__=Options, **{name: _declared(name) for name, field in _FIELDS.items() if field.metadata}
    )
