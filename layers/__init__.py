"""Find the layers that matter, and shrink or federate the rest."""

from typing import TYPE_CHECKING

from svdcnn.base.lazy import lazy_names

if TYPE_CHECKING:
    from svdcnn.layers.ablation import Ranking, rank_layers
    from svdcnn.layers.federated.federator import Federation, federate_model
    from svdcnn.layers.shrinker import Shrinking, shrink_model
    from svdcnn.layers.survey import Survey, survey_model
else:
    __getattr__ = lazy_names(
        __name__,
        Ranking="ablation",
        rank_layers="ablation",
        Survey="survey",
        survey_model="survey",
        Shrinking="shrinker",
        shrink_model="shrinker",
        Federation="federated.federator",
        federate_model="federated.federator",
    )

__all__ = [
    "Federation",
    "Ranking",
    "Shrinking",
    "Survey",
    "federate_model",
    "rank_layers",
    "shrink_model",
    "survey_model",
]
