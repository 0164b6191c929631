"""Bandits with more arms than anyone can try."""

import importlib
import typing

from manyarms._version import VERSION as __version__
from manyarms.policies.anytime import IMOSS, KLAIR
from manyarms.policies.base import Policy
from manyarms.policies.find_best import FindBest
from manyarms.policies.formulas import KLUCB, MOSS, UCB1, IndexPolicy
from manyarms.policies.greedy import Greedy
from manyarms.policies.halving import BracketedHalving, SuccessiveHalving
from manyarms.policies.identification import KLLUCB, SiRI
from manyarms.policies.python_player import Player
from manyarms.policies.targets import CBT, EmpiricalCBT, SuccessRun, TwoTarget
from manyarms.policies.thompson import Thompson
from manyarms.policies.ucbv import UCBAIR, UCBF, UCBV
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.distribution import DistributionReservoir
from manyarms.reservoirs.finite import FiniteReservoir
from manyarms.reservoirs.power import PowerReservoir
from manyarms.reservoirs.rotting import RottingReservoir
from manyarms.reservoirs.table import TableReservoir
from manyarms.results.intervals import Estimate
from manyarms.results.metrics import Arms
from manyarms.results.rate import RateFit, fit_rate
from manyarms.results.result import Comparison, Result, load
from manyarms.rewards.custom import CustomRewards
from manyarms.rewards.laws import Bernoulli, Beta, Gaussian
from manyarms.simulation.compare import compare
from manyarms.simulation.simulate import simulate
from manyarms.simulation.trace import Trace, trace
from manyarms.study.run import StudyResults, run_study
from manyarms.tables.outcomes import Outcomes
from manyarms.theory.bound import lower_bound
from manyarms.theory.tail import BetaEstimate, estimate_beta

if typing.TYPE_CHECKING:
    from manyarms.live.bandit import Bandit
    from manyarms.live.optimize import optimize, optimize_async
    from manyarms.live.records import Arm, Confirmed, Record, Trial
else:
    # A simulation needs none of the live modules, so they load on first use.
    _LIVE = {
        "Arm": "records",
        "Bandit": "bandit",
        "Confirmed": "records",
        "Record": "records",
        "Trial": "records",
        "optimize": "optimize",
        "optimize_async": "optimize",
    }

    def __getattr__(name: str) -> object:
        if name not in _LIVE:
            raise AttributeError(f"module 'manyarms' has no attribute {name!r}")
        return getattr(importlib.import_module(f"manyarms.live.{_LIVE[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LIVE]


__all__ = [
    "CBT",
    "IMOSS",
    "KLAIR",
    "KLLUCB",
    "KLUCB",
    "MOSS",
    "UCB1",
    "UCBAIR",
    "UCBF",
    "UCBV",
    "Arm",
    "Arms",
    "Bandit",
    "Bernoulli",
    "Beta",
    "BetaEstimate",
    "BracketedHalving",
    "Comparison",
    "Confirmed",
    "CustomRewards",
    "DistributionReservoir",
    "EmpiricalCBT",
    "Estimate",
    "FindBest",
    "FiniteReservoir",
    "Gaussian",
    "Greedy",
    "IndexPolicy",
    "Outcomes",
    "Player",
    "Policy",
    "PowerReservoir",
    "RateFit",
    "Record",
    "Reservoir",
    "Result",
    "RottingReservoir",
    "SiRI",
    "StudyResults",
    "SuccessRun",
    "SuccessiveHalving",
    "TableReservoir",
    "Thompson",
    "Trace",
    "Trial",
    "TwoTarget",
    "__version__",
    "compare",
    "estimate_beta",
    "fit_rate",
    "load",
    "lower_bound",
    "optimize",
    "optimize_async",
    "run_study",
    "simulate",
    "trace",
]
