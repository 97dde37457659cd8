"""Which node model a sample's variables call for. The discrete one is imported only for tables that need it."""

from nodewise.estimation.data.sample import LINKED, Sample
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.models.gaussian import forecast
from nodewise.estimation.models.gaussian.model import GaussianModel
from nodewise.runtime.cost import Cost
from nodewise.runtime.pool import Pool


def model_of(sample: Sample, pool: Pool) -> NodeModel:
    if not sample.linked.any() and (sample.design.links or not sample.categorical.any()):
        return GaussianModel(sample)
    from nodewise.estimation.models.glm.model import MixedModel

    return MixedModel.on(sample, pool)


def fit_cost(shape: Shape, effort: Effort) -> Cost:
    """Forecast one whole estimate."""
    if not any(variable.type in LINKED for variable in shape.discrete):
        return forecast.fit_cost(shape, effort)
    from nodewise.estimation.models.glm.forecast import mixed_cost

    return mixed_cost(shape, effort)
