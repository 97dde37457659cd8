"""The scikit-learn estimator, and the penalty path as arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from nodewise.analyses.fit import estimate_network
from nodewise.analyses.path import fit_path
from nodewise.arrays import Floats
from nodewise.diagnostics.checks.convergence import convergence_findings
from nodewise.diagnostics.report import fit_findings
from nodewise.errors import InputError
from nodewise.estimation import units
from nodewise.estimation.design import Design
from nodewise.estimation.graph.edges import EdgeRule, graph_of
from nodewise.estimation.sparse import Sparse
from nodewise.findings import Finding, warnings_first
from nodewise.functions import as_json
from nodewise.limits import DEFAULT_LIMITS
from nodewise.prediction.extent import check_table
from nodewise.preparation import account
from nodewise.requests.options import options_from
from nodewise.runtime.blas import one_blas_thread
from nodewise.runtime.context import Context
from nodewise.runtime.pool import Pool, pool_of
from nodewise.schemas.network import NetworkOptions
from nodewise.schemas.path import PathOptions
from nodewise.schemas.reading import TableOptions
from nodewise.schemas.variables import VariableOptions
from nodewise.tables import Table, document_from, table_from
from nodewise.tables.grid import Labels, Texts
from nodewise.tables.side import weight_column

if TYPE_CHECKING:
    from nodewise.prediction.model import Model

_MOST_CELLS_COPIED = 1 << 23
_WARNED = (
    "rows_dropped",
    "rows_without_weight",
    "never_together",
    "columns_ignored",
    "collinear_columns",
    "not_converged",
    "absent_columns",
    "unseen_levels",
)


class NodewiseWarning(UserWarning):
    """Part of the data was left out, or a fit did not converge. `findings_` holds these and the rest."""


class NodewiseLasso(BaseEstimator):
    """A graphical model, from the lasso regression of each column on all others, by the column's type.

    The parameters are the options of a fit in the service, with the same meanings and defaults. `n_jobs`
    is the number of threads: None is 1 unless joblib's `parallel_config` says otherwise, and -1 is all CPUs.
    `nodewise.fit` adds the full diagnostics, and `nodewise.predict` adds p-values and intervals to what
    `score_samples` and `impute` give.

    Attributes
    ----------
    names_ : the p nodes. Columns of a frame that hold text, dates or ids are not among them.
    coef_ : sparse p x p; row j is the lasso regression of node j, on the scale fitted.
    raw_coef_, intercept_ : the same in the data's units, or on a discrete node's link. A categorical intercept is NaN.
    adjacency_and_, adjacency_or_ : sparse p x p, symmetric, 1 for an edge.
    partial_correlation_ : sparse p x p; the weights of the graph that `rule` names, by least squares.
    penalties_, residual_variance_, r_squared_ : one value for each node.
    kkt_violation_ : the largest violation of the optimality conditions.
    n_samples_ : the number of rows used.
    preparation_, estimand_ : the steps that were taken, and what an edge means after them.
    findings_ : what was seen in the data and the fit.
    """

    def __init__(
        self,
        penalty: float | None = None,
        tuning: str = "auto",
        *,
        node_penalties: Sequence[float] | None = None,
        rule: str = "or",
        standardize: bool = True,
        missing: str = "auto",
        transform: str = "auto",
        subject_level: str = "auto",
        polychoric: bool = False,
        skip_steps: Sequence[str] | None = None,
        transpose: bool | None = None,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        prepare: str | None = None,
        covariates: Sequence[str] | None = None,
        subject: str | None = None,
        day: str | None = None,
        time: str | None = None,
        weights: str | None = None,
        continuous: Sequence[str] | None = None,
        ordinal: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        count: Sequence[str] | None = None,
        levels: Sequence[str] | None = None,
        targets: Sequence[str] | None = None,
        predictors: Sequence[str] | None = None,
        known_edges: Sequence[tuple[str, str]] | None = None,
        forbidden_edges: Sequence[tuple[str, str]] | None = None,
        hidden_factors: int | str | None = None,
        n_samples: int | None = None,
        gamma: float = 0.25,
        shared_penalty: bool = False,
        folds: int = 10,
        cv_choice: str = "minimum",
        subsamples: int = 20,
        instability: float = 0.1,
        rotations: int = 20,
        alpha: float = 0.05,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.tuning = tuning
        self.node_penalties = node_penalties
        self.rule = rule
        self.standardize = standardize
        self.missing = missing
        self.transform = transform
        self.subject_level = subject_level
        self.polychoric = polychoric
        self.skip_steps = skip_steps
        self.transpose = transpose
        self.columns = columns
        self.exclude = exclude
        self.prepare = prepare
        self.covariates = covariates
        self.subject = subject
        self.day = day
        self.time = time
        self.weights = weights
        self.continuous = continuous
        self.ordinal = ordinal
        self.categorical = categorical
        self.count = count
        self.levels = levels
        self.targets = targets
        self.predictors = predictors
        self.known_edges = known_edges
        self.forbidden_edges = forbidden_edges
        self.hidden_factors = hidden_factors
        self.n_samples = n_samples
        self.gamma = gamma
        self.shared_penalty = shared_penalty
        self.folds = folds
        self.cv_choice = cv_choice
        self.subsamples = subsamples
        self.instability = instability
        self.rotations = rotations
        self.alpha = alpha
        self.seed = seed
        self.n_jobs = n_jobs

    @property
    def transform(self) -> str:
        """scikit-learn takes anything with this attribute for a transformer, so only `get_params` shows it."""
        raise AttributeError("NodewiseLasso is not a transformer; get_params() holds its transform option")

    @transform.setter
    def transform(self, value: str) -> None:
        self._transform = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        stored = vars(self) | {"transform": self._transform}
        return {name: stored[name] for name in (_DEFAULTS if type(self) is NodewiseLasso else self._get_param_names())}

    @one_blas_thread()
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """`X` is an array, or a pandas or polars frame, with a row for each observation.

        `sample_weight` holds sampling weights, as the column that `weights` names would. Their unit does not matter.
        """
        parameters = {name: value for name, value in self.get_params().items() if value is not _DEFAULTS.get(name)}
        context = _context(parameters.pop("n_jobs", None))
        options = options_from(NetworkOptions, as_json(NetworkOptions, parameters))
        table = _table(X, options, context)
        if sample_weight is not None:
            table, options = _weighted(table, sample_weight), options.model_copy(update={"weights": "sample_weight"})
        prepared, network = estimate_network(table, options, context)
        if type(X) is np.ndarray and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = X.shape[1]  # all that the slower call below would do
        else:
            validate_data(self, X, skip_check_array=True)
        self.names_ = list(prepared.table.names)
        self.n_samples_ = network.sample.n
        self.coef_ = units.on_scale_fitted(network.lasso.coefficients, network.sample).to_scipy()
        self.raw_coef_ = units.in_data_units(network.lasso.coefficients, network.sample).to_scipy()
        self.intercept_ = units.intercepts(network)
        self.adjacency_and_ = network.selected.under("and").indicator().to_scipy()
        self.adjacency_or_ = network.selected.indicator().to_scipy()
        self.partial_correlation_ = network.edges.symmetric(network.refit.weights).to_scipy()
        self.penalties_ = network.lasso.penalties
        self.residual_variance_ = units.residual_variances(network)
        self.r_squared_ = units.r_squared(network)
        self.kkt_violation_ = float(network.lasso.violations.max())
        self.preparation_ = account.steps_taken(prepared.taken, self.names_)
        self.estimand_ = account.estimand(prepared.taken)
        findings = [*prepared.findings, *fit_findings(network, self.names_)]
        self.findings_ = _announced(prepared.with_leftovers(findings) if options.prepares else findings)
        self._model = _Deferred.of(prepared.table, options)
        return self

    @one_blas_thread()
    def score_samples(self, X: Any) -> Floats:
        """Return each row's log density in the data's units, so that a stranger row has a lower one.

        Gaps are integrated out. Binary, categorical and count cells add their chances given their neighbours.
        """
        from nodewise.prediction.density import log_densities

        return log_densities(*self._against_model(X))

    def score(self, X: Any, y: None = None) -> float:
        """Return the mean of `score_samples`, by which scikit-learn's searches compare parameters."""
        return float(self.score_samples(X).mean())

    @one_blas_thread()
    def impute(self, X: Any) -> np.ndarray:
        """Return the columns `names_`, with each gap at its expected value or likeliest level.

        The array holds objects if any node's levels are words.
        """
        from nodewise.prediction.cells import completed_rows
        from nodewise.prediction.columns import as_written

        model, values, pool = self._against_model(X)
        completed = as_written(completed_rows(model, values, pool), model.levels)
        return completed if any(isinstance(cell, str) for cell in completed[0]) else completed.astype(float, copy=False)

    def _against_model(self, X: Any) -> tuple["Model", Floats, Pool]:
        from nodewise.prediction.model import findings_about

        check_is_fitted(self)
        names, context = getattr(self, "feature_names_in_", None), _context(self.n_jobs)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype="numeric" if names is None else None, ensure_all_finite=False, input_name="X")
        validate_data(self, X, reset=False, skip_check_array=True)
        model = self._model.fitted(context)
        if type(X) is np.ndarray and X.dtype == np.float64 and self._takes_as_they_are(model):
            return model, X, context.pool
        document = document_from(X, context.limits, None if hasattr(X, "columns") else names)
        rows = document.rows_for(model.variables, TableOptions())
        _announced(list(findings_about(rows, model)))
        return model, rows.values, context.pool

    def _takes_as_they_are(self, model: "Model") -> bool:
        """Whether an array's columns are the model's variables, in order, and none has levels to look up."""
        plain = all(each.role == "node" and not each.levels for each in model.document.variables)
        return plain and len(self.names_) == self.n_features_in_ and self.columns is None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


@dataclass
class _Deferred:
    """The model of a fit, which is made on first use, since most fits are only for the graph.

    Until then it holds the rows: a copy, or a large table itself with a checksum. A pickle holds the model alone.
    """

    source: tuple[Table, NetworkOptions] | None
    outcome: "Model | InputError | None" = None
    checksum: int | None = None

    @classmethod
    def of(cls, table: Table, options: NetworkOptions) -> Self:
        try:
            check_table(table, DEFAULT_LIMITS)
        except InputError as error:
            return cls(None, error.with_traceback(None))
        side = tuple(replace(column, values=column.values.copy()) for column in table.side)
        if table.values.size > _MOST_CELLS_COPIED:
            return cls((replace(table, side=side), options), checksum=_checksum(table.values))
        return cls((replace(table, values=table.values.copy(order="K"), side=side), options))

    def fitted(self, context: Context) -> "Model":
        self._settle(context)
        if isinstance(self.outcome, InputError):
            raise self.outcome.with_traceback(None)
        assert self.outcome is not None
        return self.outcome

    @one_blas_thread()
    def _settle(self, context: Context) -> None:
        if (source := self.source) is not None:
            from nodewise.prediction.fitting import model_of

            try:
                if self.checksum is not None and self.checksum != _checksum(source[0].values):
                    raise InputError("The array that was fitted has been changed since. Fit again, to a copy of it.")
                self.outcome = model_of(*estimate_network(*source, context), source[1], context, calibrated=False)
            except InputError as error:
                self.outcome = error.with_traceback(None)
            self.source = None

    def __getstate__(self) -> dict[str, Any]:
        self._settle(_context(None))
        return vars(self)


def _checksum(values: Floats) -> int:
    return int(values.view(np.uint64).sum())


def _context(n_jobs: int | None) -> Context:
    return Context(pool_of(effective_n_jobs(None) if n_jobs is None else n_jobs))


_DEFAULTS = {name: parameter.default for name, parameter in signature(NodewiseLasso).parameters.items()}


@dataclass(frozen=True)
class PenaltyPath:
    names: list[str]
    penalties: Floats
    """In the order given."""
    coefs: list[csr_array]
    """For each penalty, a p x p array whose row j is the regression of node j."""
    findings: list[Finding]
    design: Design = field(default_factory=Design, repr=False)
    """Which of the regressions' pairs the graphs hold."""

    def adjacency(self, step: int, rule: EdgeRule = "or") -> csr_array:
        """The AND or OR graph at one of the penalties."""
        coef = self.coefs[step]
        selected = graph_of(Sparse(coef.indptr.astype(np.int64), coef.indices.astype(np.int64), coef.data), self.design)
        return selected.under(rule).indicator().to_scipy()


@one_blas_thread()
def penalty_path(
    X: Any, penalties: Sequence[float] | None = None, *, n_jobs: int | None = None, **options: Any
) -> PenaltyPath:
    """Every node's regression at each penalty, by default along a grid that starts at the empty graph."""
    context = Context(pool_of(n_jobs))
    checked = options_from(PathOptions, as_json(PathOptions, options | {"penalties": penalties}))
    prepared, fits = fit_path(_table(X, checked, context), checked, context)
    if checked.penalties:
        by_penalty = {fit.penalties[0]: fit for fit in fits}
        fits = [by_penalty[penalty] for penalty in checked.penalties]
    names = list(prepared.table.names)
    violations = np.max([fit.violations for fit in fits], axis=0)
    return PenaltyPath(
        names,
        np.array([fit.penalties[0] for fit in fits]),
        [units.on_scale_fitted(fit.coefficients, prepared.sample).to_scipy() for fit in fits],
        _announced(prepared.findings + convergence_findings(violations, names)),
        prepared.sample.design,
    )


def _table(X: Any, options: VariableOptions, context: Context) -> Table:
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and min(X.shape) > 1
    if not (plain or hasattr(X, "columns")):
        X = check_array(X, ensure_all_finite=False, ensure_min_samples=2, ensure_min_features=2, input_name="X")
    return table_from(X, options, context.limits)


def _weighted(table: Table, sample_weight: Any) -> Table:
    weights = np.array(check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight"))
    if weights.shape != (len(table.values),) or table.n_samples or table.first("weight"):
        raise InputError("sample_weight needs one number for each row, and goes with neither weights nor n_samples.")
    return replace(table, side=(*table.side, weight_column("sample_weight", Labels(weights, None, Texts()))))


def _announced(findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        if finding["code"] in _WARNED:
            warnings.warn(finding["message"], NodewiseWarning, stacklevel=4)
    return warnings_first(findings)
