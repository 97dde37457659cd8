"""What a request's options call for: the tuning rule, the limits, the forecast and the settings to report."""

from typing import Any

from nodewise import __version__
from nodewise.estimation.data.targets import share_regressed
from nodewise.estimation.forecast import Shape, fit_cost
from nodewise.estimation.network import Network
from nodewise.estimation.selection.choice import TuningRule
from nodewise.limits import Limits, check_limit
from nodewise.runtime.cost import Cost
from nodewise.schemas.base import Options
from nodewise.schemas.network import NetworkOptions, SampleOptions
from nodewise.schemas.tuning import RULE_OPTIONS
from nodewise.tables.table import Table


def shape_of(table: Table, options: SampleOptions) -> Shape:
    """Describe, for a forecast, the sample that `prepare` will make."""
    n, p = table.values.shape
    return Shape(
        table.n_samples or n,
        p,
        tuple(table.discrete.values()),
        has_rows=table.n_samples is None,
        has_gaps=not table.complete
        and options.resolved_missing in ("pairwise", "em", "auto")
        and (options.missing != "auto" or p <= 400),
        copies=3 if options.prepares else 1 + options.given("transform") + 2 * bool(table.side),
        regressed=share_regressed(len(options.targets), p) if options.targets and not options.predictors else 1.0,
    )


def network_cost(shape: Shape, options: NetworkOptions) -> Cost:
    return fit_cost(shape, options.tuning_rule.effort(shape))


def tuning_of(options: NetworkOptions, limits: Limits) -> TuningRule:
    rule = options.tuning_rule
    for name, count in rule.replicates.items():
        if options.given(name):
            check_limit(name, count, limits.max_replicates)
    return rule


def check_coefficients(network: Network, limits: Limits) -> None:
    count = len(network.lasso.coefficients.values)
    check_limit("The number of coefficients", count, limits.max_coefficients, "Raise the penalty.")


def settings_of(options: Options) -> dict[str, Any]:
    """Every option as resolved, without those of other tuning rules."""
    settings = dict(vars(options))
    if isinstance(options, SampleOptions) and not options.prepares:
        settings["missing"] = options.resolved_missing
        settings["transform"] = "none" if options.transform == "auto" else options.transform
    if isinstance(options, NetworkOptions):
        tuning = settings["tuning"] = options.resolved_tuning
        settings = {name: value for name, value in settings.items() if tuning in RULE_OPTIONS.get(name, (tuning,))}
    return settings | {"version": __version__}
