"""What the states emit: one protocol, `Emissions`, and a file for each family."""

from sojourn.emissions.base import Emissions, Past
from sojourn.emissions.by_column import ByColumn
from sojourn.emissions.categorical import Categorical
from sojourn.emissions.computed import Classifier, Likelihoods
from sojourn.emissions.families.beta import Beta
from sojourn.emissions.families.binomial import Bernoulli, Binomial
from sojourn.emissions.families.exponential import Exponential
from sojourn.emissions.families.gamma import Gamma
from sojourn.emissions.families.log_normal import LogNormal
from sojourn.emissions.families.negative_binomial import NegativeBinomial
from sojourn.emissions.families.poisson import Poisson
from sojourn.emissions.families.student_t import StudentT
from sojourn.emissions.families.von_mises import VonMises
from sojourn.emissions.families.weibull import Weibull
from sojourn.emissions.family import Family
from sojourn.emissions.gaussian import Gaussian
from sojourn.emissions.linear import AutoRegressive, MeanAdjustedAR, Regression
from sojourn.emissions.mixture import Mixture
from sojourn.emissions.multinomial import Multinomial
from sojourn.emissions.zero_inflated import ZeroInflated

__all__ = [
    "AutoRegressive",
    "Bernoulli",
    "Beta",
    "Binomial",
    "ByColumn",
    "Categorical",
    "Classifier",
    "Emissions",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Likelihoods",
    "LogNormal",
    "MeanAdjustedAR",
    "Mixture",
    "Multinomial",
    "NegativeBinomial",
    "Past",
    "Poisson",
    "Regression",
    "StudentT",
    "VonMises",
    "Weibull",
    "ZeroInflated",
]
