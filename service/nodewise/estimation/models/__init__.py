"""Which node model a sample's variables call for. The discrete one is imported only for tables that need it."""

from nodewise.estimation.data.sample import Sample
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.models.gaussian.model import GaussianModel
from nodewise.runtime.pool import Pool


def model_of(sample: Sample, pool: Pool) -> NodeModel:
    if not sample.linked.any() and (sample.design.links or not sample.categorical.any()):
        return GaussianModel(sample)
    from nodewise.estimation.models.glm.model import MixedModel

    return MixedModel.on(sample, pool)
