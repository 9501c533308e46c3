"""Random numbers and times, each as a program might print it and with the value that it has."""

from hypothesis import strategies as st

_GERMAN = str.maketrans(",.", ".,")
SPELLINGS = [
    repr,
    "{:.2f}".format,
    "{:.12e}".format,
    "{:,.2f}".format,
    "{:_.2f}".format,
    float.hex,
    lambda x: f"{x:.12E}".replace("E", "D"),
    lambda x: f"{x:.2f}".replace(".", ","),
    lambda x: f"{x:,.2f}".translate(_GERMAN),
    lambda x: f"{x:,.2f}".replace(",", "'"),
    lambda x: f"{x:,.2f}".replace(",", "\N{NARROW NO-BREAK SPACE}").replace(".", ","),
    lambda x: f"{x:.2f}".strip("0"),
]
TIME_SPELLINGS = [
    lambda s: f"{s:.2f}s",
    lambda s: f"{s * 1e3:.1f} ms",
    lambda s: f"{s * 1e6:.9e} \N{MICRO SIGN}s",
    lambda s: f"{s:,.2f} Seconds",
    lambda s: f"{s // 60:.0f}m{s % 60:.3f}s",
    lambda s: f"{s // 60:.0f}m{s % 60:.3f}s".replace(".", ","),
    lambda s: f"{s // 60:.0f}:{s % 60:05.2f}",
    lambda s: f"{s // 3600:02.0f}:{s // 60 % 60:02.0f}:{s % 60:05.2f}",
    lambda s: f"{s // 3600:.0f}h {s // 60 % 60:.0f}min {s % 60:.2f}s",
]


def _spelled(spellings, digits):
    hundredths = st.integers(1, digits).flatmap(lambda n: st.integers(1, 10**n))
    return st.builds(lambda n, how: (how(n / 100), n / 100), hundredths, st.sampled_from(spellings))


spelled_numbers = _spelled(SPELLINGS, 11)
spelled_times = _spelled(TIME_SPELLINGS, 7)
