"""The options that decide which network is estimated, shared by the analyses."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nodewise.schemas.compatibility import check_compatibility
from nodewise.schemas.reading import TableOptions

Penalty = Annotated[float, Field(ge=0)]
Tuning = Literal["auto", "fixed", "ebic", "cv", "stars", "ric", "scaled", "theory"]
EdgeRule = Literal["or", "and"]
Seed = Annotated[
    int,
    Field(
        ge=0,
        le=2**32 - 1,
        description="The same request with the same seed gives the same numbers, on any number of workers.",
    ),
]


class SampleOptions(TableOptions):
    """From a table to the correlations that the regressions see."""

    missing: Literal["drop", "pairwise", "em", "error"] = Field(
        "drop",
        description="Missing cells. `drop` uses complete rows, and refuses to lose more than half. "
        "`pairwise` uses the rows that each pair of columns shares. `em` is the Gaussian maximum-likelihood "
        "estimate and needs more rows than columns. `error` refuses any.",
    )
    transform: Literal["none", "log", "rank"] = Field(
        "none",
        description="Applied to each column first. `log` needs positive values. `rank` replaces values by "
        "their normal scores (the nonparanormal), which tames skew and outliers.",
    )

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        check_compatibility(self)
        return self


class RegressionOptions(SampleOptions):
    standardize: bool = Field(
        True,
        description="Scale each column to unit variance, so that units do not matter. If false, columns are "
        "only centred, and the penalty bears harder on those with small variances.",
    )
    rule: EdgeRule = Field(
        "or",
        description="Which graph `edges` lists: `or` keeps a pair that either regression selects, `and` one "
        "that both select. It never changes the regressions, and neither promises an error rate.",
    )


class NetworkOptions(RegressionOptions):
    penalty: Penalty | None = Field(
        None,
        description="One lasso penalty for all nodes (scikit-learn's `alpha`, glmnet's and huge's lambda). "
        "0 is least squares. Implies `tuning=fixed`.",
    )
    node_penalties: list[Penalty] | None = Field(
        None, description="One penalty for each node, in the order of `names`. Implies `tuning=fixed`."
    )
    tuning: Tuning = Field(
        "auto",
        description="How penalties are chosen. `auto` aims at the true graph. `fixed` takes yours. `ebic` is "
        "the extended BIC. `cv` cross-validates prediction, and gives too many edges. `stars` looks for a "
        "graph that is stable under subsampling. `ric` takes the largest correlation that chance produces. "
        "`scaled` is the scaled lasso. `theory` is Meinshausen and Buehlmann's cautious bound.",
    )
    gamma: float = Field(0.25, ge=0, le=10, description="`ebic`: larger values give fewer edges.")
    shared_penalty: bool = Field(
        False, description="`ebic` and `cv`: choose one penalty for all nodes, not one for each."
    )
    folds: int = Field(10, ge=2, description="`cv`: the number of folds.")
    cv_choice: Literal["minimum", "one_se"] = Field(
        "minimum",
        description="`cv`: the penalty with the least error, or the largest within one standard error of it.",
    )
    subsamples: int = Field(20, ge=2, description="`stars`: the number of subsamples.")
    instability: float = Field(0.1, gt=0, lt=1, description="`stars`: the instability that is tolerated.")
    rotations: int = Field(20, ge=1, description="`ric`: the number of circular shifts of the rows.")
    alpha: float = Field(
        0.05, gt=0, lt=1, description="`theory`: the chance of joining two unconnected parts of the graph."
    )
    seed: Seed = 0

    @property
    def resolved_tuning(self) -> Tuning:
        has_penalty = self.penalty is not None or self.node_penalties is not None
        return "fixed" if has_penalty and self.tuning == "auto" else self.tuning
