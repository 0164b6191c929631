"""The core's own logarithm, exponential and divergence root, against exact decimals."""

import math
from decimal import Decimal, localcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyarms import _core


@pytest.fixture(autouse=True, scope="module")
def _many_digits():
    with localcontext(prec=60):
        yield


def roundings(value, exact):
    return abs(Decimal(value) - exact) / Decimal(math.ulp(float(exact)))


@given(st.floats(5e-324, 1e300) | st.floats(0.5, 2))
def test_ln(x):
    assert roundings(_core.ln(x), Decimal(x).ln()) < 1.5


@given(st.floats(-0.999, 10).filter(lambda x: abs(x) > 1e-30))
def test_ln1p(x):
    assert roundings(_core.ln1p(x), (1 + Decimal(x)).ln()) < 3


@given(st.floats(-700, 700))
def test_exponential(x):
    assert roundings(_core.exponential(x), Decimal(x).exp()) < 1.5


@given(st.floats(0.1, 1e15) | st.integers(-3, 50).map(lambda k: 2 ** (k + 0.5)))
def test_ln_never_falls(x):
    """The ranges of the step engine rely on it."""
    values = [_core.ln(x + k * math.ulp(x)) for k in range(-20, 20)]
    assert values == sorted(values)


def divergence(mean, other):
    pairs = (mean, other), (1 - mean, 1 - other)
    return sum(p * (p / q).ln() for p, q in pairs if p > 0)


@given(st.just(0.0) | st.floats(1e-12, 1 - 1e-12), st.floats(-15, 1.5))
def test_the_upper_bound_is_the_root_of_the_divergence(mean, digits):
    budget = 10**digits
    bound = Decimal(_core.kl_upper_bound(mean, budget))
    below, above = bound * (1 - Decimal(2) ** -49), bound * (1 + Decimal(2) ** -49)
    assert below <= mean or divergence(Decimal(mean), below) < budget
    assert above >= 1 or divergence(Decimal(mean), above) > budget


def test_the_upper_bound_at_its_edges():
    assert _core.kl_upper_bound(0.3, 0) == 0.3
    assert _core.kl_upper_bound(1, 5) == 1
    assert _core.kl_upper_bound(0.3, 1e6) == 1
