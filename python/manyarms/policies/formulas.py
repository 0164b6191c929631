"""Index policies that are a formula: the user's own, and the usual baselines."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

from manyarms import _core
from manyarms._util import checks
from manyarms._util.formula_text import Token, parse, with_values
from manyarms.policies.arrivals import GrowthOrArms
from manyarms.policies.base import BuiltIn, Problem, setting

_weight = partial(checks.number, at_least=0, at_most=1e100)


def _formula_text(name: str, value: object) -> str:
    """A flag or a study file gives a constant formula as a number."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return str(value) if is_number else checks.text(name, value)


@dataclass(frozen=True, kw_only=True, repr=False)
class WithFormulas(BuiltIn, listed=False):
    """An index policy, whose recommendation and perhaps other settings are formulas."""

    recommend: str | None = setting(_formula_text)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tokens()

    def _parameters(self) -> Mapping[str, float]:
        return {}

    def _tokens(self) -> dict[str, list[Token]]:
        """Of each formula that it has, by its setting."""
        texts = {name: getattr(self, name, None) for name in ("formula", "new_arm", "recommend")}
        return {name: parse(name, text, self._parameters()) for name, text in texts.items() if text}

    def _all_tokens(self) -> set[Token]:
        return {token for tokens in self._tokens().values() for token in tokens}

    @property
    def uses_horizon(self) -> bool:
        return "horizon" in self._all_tokens()

    @property
    def why_not_live(self) -> str | None:  # type: ignore[override]
        return "it must know the horizon" if "horizon" in self._all_tokens() else None

    def to_live(self, problem: Problem) -> _core.Policy:
        # A live search may outlast its budget, so the core must not count on one.
        return super().to_live(replace(problem, horizon=None))

    def _for_core(self, problem: Problem) -> dict[str, Any]:
        """The tokens, with numbers in place of the parameters and the horizon."""
        values = {"horizon": problem.horizon or 0, **self._parameters()}
        return {name: with_values(tokens, values) for name, tokens in self._tokens().items()}


@dataclass(frozen=True, kw_only=True, repr=False)
class FormulaIndex(WithFormulas, listed=False):
    """A policy whose index is a formula."""

    formula: ClassVar[str]

    initial_pulls: int | None = setting(checks.count)

    def _compile(self, problem: Problem, arrivals: _core.Arrivals, held: bool) -> _core.Policy:
        formulas = self._for_core(problem)
        return _core.formula(
            tokens=formulas.pop("formula"),
            arrivals=arrivals,
            held=held,
            bounded=problem.bounded,
            horizon=problem.horizon,
            supply=problem.supply,
            initial_pulls=self.initial_pulls or 1,
            **formulas,
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class _FormulaPolicy(FormulaIndex, GrowthOrArms):
    held: bool = setting(checks.flag, False)

    def to_core(self, problem: Problem) -> _core.Policy:
        return self._compile(problem, self.arrivals(), self.held)


def _named_numbers(name: str, pairs: Any) -> tuple[tuple[str, float], ...]:
    return tuple((key, checks.number(key, value)) for key, value in sorted(pairs))


@dataclass(frozen=True, init=False, repr=False)
class IndexPolicy(_FormulaPolicy):
    """Pull the arm for which a formula is largest, and the earliest such arm on a tie.

    The formula runs in the core, which derives from it the bounds that let it skip rewards.

    Parameters
    ----------
    formula
        Text made of numbers, ``+ - * / **``, ``sqrt``, ``log``, ``exp``, ``abs``, ``min``, ``max``
        and ``kl_upper(mean, budget)``. Its variables are the arm's ``mean``, ``variance`` and
        ``pulls``, the round ``t``, the number of ``arms`` so far, and the ``horizon``. Bounded
        rewards are scaled to [0, 1], with 1 the best.
    growth
        With K arms played, round t draws a new arm if K < t**growth.
    arms
        In place of ``growth``, how many arms to draw at the start. With neither, it takes all the
        arms of a finite reservoir, and otherwise a growth of 0.5.
    held
        Take ``t`` at the next power of two, which is faster.
    new_arm
        The index of an untried arm, as a formula in ``t``, ``arms``, ``horizon`` and ``average``,
        the mean of all rewards so far. A round draws a new arm if it exceeds every arm's index.
        Without ``growth`` or ``arms``, arms enter in no other way.
    initial_pulls
        How often each arm is pulled as it enters, before its index counts. By default, once.
    recommend
        A formula like the index, whose largest value names the arm to recommend.
    **parameters
        A number for each other name in the formulas.

    Examples
    --------
    >>> import manyarms as ma
    >>> ucb1 = IndexPolicy("mean + sqrt(c * log(t) / pulls)", c=2, growth=0.5)
    >>> ma.simulate(ucb1, ma.PowerReservoir(beta=1), 1e6, rng=1).policy
    IndexPolicy(formula='mean + sqrt(c * log(t) / pulls)', growth=0.5, c=2)
    """

    formula: str = field(metadata={"check": checks.text})  # type: ignore[misc]
    new_arm: str | None = setting(_formula_text)
    parameter_values: tuple[tuple[str, float], ...] = setting(_named_numbers, ())

    def __init__(
        self,
        /,
        formula: str,
        *,
        growth: float | None = None,
        arms: int | None = None,
        held: bool = False,
        new_arm: str | None = None,
        initial_pulls: int | None = None,
        recommend: str | None = None,
        **parameters: float,
    ) -> None:
        parse("formula", formula, parameters)
        vars(self).update(
            formula=formula,
            growth=growth,
            arms=arms,
            held=held,
            new_arm=new_arm,
            initial_pulls=initial_pulls,
            recommend=recommend,
            parameter_values=parameters.items(),
        )
        self.__post_init__()
        used = self._all_tokens()
        for name in parameters:
            if name not in used:
                raise ValueError(f"{name!r:.60} is not used in a formula, and is not a setting")

    @property
    def draws_by_data(self) -> bool:
        return self.new_arm is not None and self.growth is None and self.arms is None

    def resolve_for(self, problem: Problem) -> Self:
        return self if self.draws_by_data else super().resolve_for(problem)

    def arrivals(self) -> _core.Arrivals:
        return _core.Arrivals.fixed(1) if self.draws_by_data else super().arrivals()

    def _parameters(self) -> Mapping[str, float]:
        return dict(self.parameter_values)

    def describe(self) -> dict[str, Any]:
        description = super().describe()
        description["settings"].update(description["settings"].pop("parameter_values"))
        return description

    def __repr__(self) -> str:
        settings = self.describe()["settings"].items()
        words = [
            f"{name}={value:.7g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in settings
            if value is not None and value is not False
        ]
        return f"{type(self).__name__}({', '.join(words)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class _Weighted(_FormulaPolicy):
    weight: float = setting(_weight, 1.0)

    def _parameters(self) -> Mapping[str, float]:
        return {"weight": self.weight}


@dataclass(frozen=True, kw_only=True, repr=False)
class UCB1(_Weighted):
    """The index ``mean + sqrt(weight * log(t) / pulls)``.

    Parameters
    ----------
    growth, arms, held, initial_pulls, recommend
        As for `IndexPolicy`.
    weight
        How much it explores.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.trace(UCB1(arms=3), ma.PowerReservoir(beta=1), 100, rng=1).means.size
    3
    """

    formula = "mean + sqrt(weight * log(t) / pulls)"

    weight: float = setting(_weight, 2.0)


@dataclass(frozen=True, kw_only=True, repr=False)
class MOSS(_Weighted):
    """The index ``mean + sqrt(weight * max(log(horizon / (arms * pulls)), 0) / pulls)``.

    Parameters
    ----------
    growth, arms, held, initial_pulls, recommend
        As for `IndexPolicy`.
    weight
        How much it explores.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(MOSS(arms=10), ma.PowerReservoir(beta=1), 1000, rng=1).policy
    MOSS(arms=10)
    """

    formula = "mean + sqrt(weight * max(log(horizon / (arms * pulls)), 0) / pulls)"


@dataclass(frozen=True, kw_only=True, repr=False)
class KLUCB(_FormulaPolicy):
    """The index ``kl_upper(mean, log(t) / pulls)``: the largest q with s·kl(m, q) ≤ ln t.

    Parameters
    ----------
    growth, arms, held, initial_pulls, recommend
        As for `IndexPolicy`.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(KLUCB(), ma.PowerReservoir(beta=1), 1000, rng=1).policy
    KLUCB(growth=0.5)
    """

    formula = "kl_upper(mean, log(t) / pulls)"

    def resolve_for(self, problem: Problem) -> Self:
        if not problem.bounded:
            raise ValueError(
                "KLUCB measures by the Bernoulli divergence, so it needs bounded rewards, and "
                "this reservoir's are not"
            )
        return super().resolve_for(problem)
