"""Numbers and outside text, fit to be read."""

import re

_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def measured(seconds: float, like: float | None = None) -> str:
    """A timing to four digits, in the unit that suits it or `like`."""
    scale, unit = next((u for u in _UNITS if (like or seconds) >= 0.99995 * u[0]), _UNITS[-1])
    if not like and 0.99995 <= seconds / scale < 1:
        seconds = scale
    return f"{figure(seconds / scale)} {unit}"


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 999.95 else f"{number:#.4g}"


def rounded(number: float, is_time: bool) -> float:
    """The number that `measured` or `figure` shows, so that a script can show the same digits."""
    text, _, unit = (measured(number) if is_time else figure(number)).partition(" ")
    scale = next((size for size, name in _UNITS if name == unit), 1.0)
    return float(f"{float(text.replace(',', '')) * scale:.15g}")


def ratio(number: float) -> str:
    return f"{number:.3f}" if number < 1.1 else f"{number:,.2f}"


def rough_ratio(number: float) -> str:
    return f"{number:,.{2 if number < 2 else 1 if number < 10 else 0}f}"


def span(seconds: float) -> str:
    """A rough duration."""
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.{int(seconds < 10 * size)}f} {unit}"
    return f"{max(seconds, 0):.{0 if seconds >= 10 else 1 if seconds >= 0.1 else 3}f} s"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """A program's output must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
