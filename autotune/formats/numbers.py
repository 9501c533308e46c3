"""Reads a number in any spelling that programs print it in: whole, or not at all."""

import re
from decimal import Decimal
from typing import Literal

Comma = Literal["thousands", "decimal"]
COMMA_BESIDE: dict[str, Comma] = {",": "decimal", ".": "thousands"}
"""What a comma is, given the decimal mark that a program uses."""

COLOUR = re.compile(r"\x1b(?:\[[\d;:?]*[A-Za-z]|\(B)")
MINUS = "\N{MINUS SIGN}"
_GAP = "['_\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\u2009]"
_SIGN = f"[-+{MINUS}]"
_POWER_OF_TEN = r" ?[×x*] ?10\^"
_EXPONENT = rf"(?:(?:e{_SIGN}?|[dq]{_SIGN}|{_POWER_OF_TEN}{_SIGN}?)\d{{1,4}})"
_OTHER_SPELLINGS = [
    r"0x[\da-f]+(?:(?:\.[\da-f]*)?p[-+]?\d{1,4})?",
    r"1\.#(?:inf|ind|[qs]nan)\d*",  # Microsoft's C library prints these.
    r"\d*\.\d+d\d{1,3}\b",
    r"\d\.\d{3,}[-+][1-3]\d\d(?![\d.])",  # Fortran drops the E before three digits.
    r"\b(?:nan|inf(?:inity)?)\b|\N{INFINITY}",
]


def _number(digits: str) -> re.Pattern[str]:
    spellings = "|".join([*_OTHER_SPELLINGS, rf"(?:{digits}|\.\d+){_EXPONENT}?"])
    return re.compile(rf"(?=[-+{MINUS}\d.ni\N{{INFINITY}}])({_SIGN}?(?:{spellings}))", re.I)


NUMBER = _number(rf"\d+\.(?!\d)|\d+(?:[.,]\d+|{_GAP}\d{{3}}(?!\d))*")
"""The longest text that may be one number. `read_number` says whether it is one."""
LISTED_NUMBER = _number(rf"\d+(?:{_GAP}\d{{3}}(?!\d))*\.?\d*")
"""A number in a text whose commas separate one number from the next."""

_PARTS = re.compile(r"([-+]?)([\d.,]+)(?:[edq]?([-+]?\d+))?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")
_COMMA_GROUPS = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")


class NumberError(ValueError):
    """The message continues a sentence such as "It printed '1.2.3', which ..."."""


class AmbiguousError(NumberError):
    """The text is a number, but its comma can be read in two ways."""


def read_number(text: str, comma: Comma | None = None) -> Decimal:
    """`comma` settles a spelling such as 1,050, which has two readings."""
    text = re.sub(r"(?<=\d) (?=\d{3}(?!\d))", "_", COLOUR.sub("", text).strip())
    if not NUMBER.fullmatch(text):
        raise NumberError("is not a number")
    text = text.lower().replace(MINUS, "-")
    sign = "-" if text.startswith("-") else ""
    if "inf" in text or "\N{INFINITY}" in text:
        return Decimal(f"{sign}inf")
    if "nan" in text or "#" in text:
        return Decimal("nan")
    if text.lstrip("+-").startswith("0x") and "^" not in text:
        return _hexadecimal(text)
    if re.search(_GAP, text):
        text, comma = re.sub(_GAP, "", text), "decimal"
    parts = _PARTS.fullmatch(re.sub(_POWER_OF_TEN, "e", text))
    if not parts:
        raise NumberError("is not a number")
    digits = _with_point(parts[2], "decimal" if parts[3] else comma)
    return Decimal(f"{sign}{digits}e{parts[3] or 0}")


def is_number(text: str) -> bool:
    """Whether the text has at least one reading as a number."""
    try:
        read_number(text, "decimal")
    except NumberError:
        return False
    return True


def decimal_mark(digits: str) -> str:
    """The decimal mark of whoever wrote these digits. It is empty if they do not show it."""
    marks = re.findall("[.,]", digits.rstrip(".,"))
    if not marks or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) or not is_number(digits):
        return ""
    is_separator = marks.count(marks[-1]) > 1
    return {".": ",", ",": "."}[marks[-1]] if is_separator else marks[-1]


def _hexadecimal(text: str) -> Decimal:
    try:
        return Decimal(repr(float.fromhex(text))) if "p" in text else Decimal(int(text, 16))
    except OverflowError:
        raise NumberError("is too large a number") from None


def _with_point(digits: str, comma: Comma | None) -> str:
    """Drops the thousands separators, and makes the decimal mark a point."""
    if "," not in digits and digits.count(".") < 2:
        return digits
    if _AMBIGUOUS.fullmatch(digits):
        whole, fraction = digits.replace(",", ""), digits.replace(",", ".")
        if comma is None:
            raise AmbiguousError(f"is ambiguous: with that comma it may be {whole} or {fraction}")
        return whole if comma == "thousands" else fraction
    if _COMMA_GROUPS.fullmatch(digits):
        return digits.replace(",", "")
    if _POINT_GROUPS.fullmatch(digits) or re.fullmatch(r"\d+,\d+", digits):
        return digits.replace(".", "").replace(",", ".")
    raise NumberError("is not a number")
