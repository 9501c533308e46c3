import numpy as np
import pytest

from autotune.targets.device.checking.tolerance import Tolerance, describe

RNG = np.random.default_rng(0)


def passes(got, expected):
    return not Tolerance.fit(expected, None, None).exceeded(got, expected).any()


def test_rounding_passes_where_sums_cancel_to_nearly_zero():
    terms = RNG.standard_normal((4096, 2000), dtype=np.float32)
    assert passes(terms.cumsum(axis=0)[-1], terms.sum(axis=0, dtype=np.float64).astype(np.float32))


def test_zeros_fail_against_a_tiny_reference():
    assert not passes(np.zeros(9, np.float32), np.full(9, 1e-8, np.float32))


def test_one_huge_value_does_not_hide_errors_in_the_rest():
    expected = np.array([1e12, *[1.0] * 99], np.float32)
    assert not passes(np.where(np.arange(100) == 5, 1.01, expected), expected)


def test_single_precision_fails_a_double_output():
    expected = RNG.standard_normal(100)
    assert not passes(expected.astype(np.float32).astype(np.float64), expected)


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_nan_and_infinity_pass_only_where_the_reference_has_them(special):
    with_it, without = np.array([1, special], np.float32), np.array([1, 3e38], np.float32)
    assert passes(with_it, with_it)
    assert not passes(with_it, without)
    assert not passes(without, with_it)


def test_integers_are_exact_whatever_the_tolerance():
    expected = np.array([2**62], np.int64)
    assert Tolerance.fit(expected, 0.5, 10).exceeded(expected + 1, expected).all()


def test_a_difference_says_where_and_by_how_much():
    expected = np.full(65536, 1.219, np.float32)
    got = np.where(np.arange(65536) == 21845, np.float32(1.2312), expected)
    reason = describe("y", got, expected, got != expected)
    assert reason == "y[21845] = 1.2312, expected 1.2190 (1 of 65,536 differ)"


@pytest.mark.parametrize(("small", "advises"), [(-2e-15, True), (1e-9, False), (0.0, False)])
def test_atol_is_advised_only_for_what_rounding_leaves_of_a_zero(small, advises):
    got, expected = np.array([1, small]), np.array([1, 2e-17])
    assert ("set `atol`" in describe("y", got, expected, got != expected)) == advises
