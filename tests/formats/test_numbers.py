from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autotune.formats.numbers import AmbiguousError, NumberError, read_number
from autotune.formats.units import read_time, unit_ratio
from tests.formats.spellings import spelled_numbers, spelled_times


@given(spelled_numbers, st.sampled_from(["", "+", "-", "\N{MINUS SIGN}"]), st.booleans())
def test_a_number_has_its_value_in_every_spelling(spelled, sign, coloured):
    text, value = spelled
    text = f"\x1b[1;32m{sign}{text}\x1b[0m" if coloured else sign + text
    assert float(read_number(text)) == (value if sign in "+" else -value)


@given(spelled_times)
def test_a_time_has_its_value_in_every_spelling(spelled):
    number, unit_s = read_time(spelled[0])
    assert float(number * unit_s) == pytest.approx(spelled[1])


@given(st.text("0123456789.,+-eEdxp#:' ms\N{MINUS SIGN}", max_size=6))
def test_any_text_is_read_as_python_reads_it_or_is_refused_plainly(text):
    try:
        expected = float(text)
    except ValueError:
        with suppress(NumberError):
            assert not read_time(text)[0].is_nan()
    else:
        assert float(read_number(text)) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1234-100", "0.1234e-100"),
        ("1.5d3", "1500"),
        ("1.5×10^3", "1500"),
        ("12,34,567", "1234567"),
        ("0,125", "0.125"),
        ("1,050e3", "1050"),
        ("0xFF", "255"),
        ("-1.#INF", "-inf"),
        ("-nan", "nan"),
        ("18446744073709551615", "18446744073709551615"),
    ],
)
def test_rare_spellings(text, value):
    assert str(read_number(text).normalize()) == str(Decimal(value).normalize())


@pytest.mark.parametrize("text", ["", ".", "1.2.3", "1,2,3", "1,23.4", "1e", "--1", "1 2", "e5"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(NumberError):
        read_number(text)


def test_a_comma_before_three_digits_is_ambiguous_until_it_is_settled():
    with pytest.raises(AmbiguousError, match=r"1050 or 1\.050"):
        read_number("1,050")
    assert (read_number("1,050", "thousands"), read_number("1,050", "decimal")) == (
        1050,
        Decimal("1.05"),
    )


@pytest.mark.parametrize(
    ("unit", "usual", "ratio"),
    [
        (" s", "ms", 1000),
        (" GiB", " MiB", 1024),
        (" kB", " bytes", 1000),
        ("K", " requests", 1000),
        ("M", "K", 1000),
        (" mJ", " J", 0.001),
        (" frame", " frames", 1),
        (" misses", " miss", 1),
    ],
)
def test_units_are_converted_only_if_they_are_related(unit, usual, ratio):
    assert float(unit_ratio(unit, usual)) == ratio
