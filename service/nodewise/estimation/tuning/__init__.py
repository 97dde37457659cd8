"""The rules that choose penalties. Each is a dataclass whose fields are named after its options."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from nodewise.estimation.tuning.auto import Auto
from nodewise.estimation.tuning.choice import TuningRule
from nodewise.estimation.tuning.cv import CrossValidation
from nodewise.estimation.tuning.ebic import Ebic
from nodewise.estimation.tuning.fixed import Fixed
from nodewise.estimation.tuning.ric import Ric
from nodewise.estimation.tuning.scaled import Scaled
from nodewise.estimation.tuning.stars import Stars
from nodewise.estimation.tuning.theory import Theory

RULES: dict[str, type[Any]] = {
    "auto": Auto,
    "fixed": Fixed,
    "ebic": Ebic,
    "cv": CrossValidation,
    "stars": Stars,
    "ric": Ric,
    "scaled": Scaled,
    "theory": Theory,
}


def tuning_rule(name: str, options: Mapping[str, Any]) -> TuningRule:
    rule = RULES[name]
    return rule(**{field.name: options[field.name] for field in fields(rule)})
