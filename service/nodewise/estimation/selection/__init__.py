"""The rules that choose penalties. A rule's fields are its options, from which the schema is made."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from nodewise.estimation.selection import auto, cv, ebic, fixed, ric, scaled, stars, theory
from nodewise.estimation.selection.choice import TuningRule

RULES: dict[str, type[Any]] = {
    "auto": auto.Auto,
    "fixed": fixed.Fixed,
    "ebic": ebic.Ebic,
    "cv": cv.CrossValidation,
    "stars": stars.Stars,
    "ric": ric.Ric,
    "scaled": scaled.Scaled,
    "theory": theory.Theory,
}


def tuning_rule(name: str, options: Mapping[str, Any]) -> TuningRule:
    rule = RULES[name]
    return rule(**{field.name: options[field.name] for field in fields(rule)})
