"""The report: one HTML page that needs nothing but a browser."""

import math
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from autotune.model import spell
from autotune.report import units
from autotune.report.commands import Invocation, default_invocation
from autotune.report.findings import Findings
from autotune.report.objective import quantity
from autotune.report.page.canvas import styled
from autotune.report.page.contents import Contents
from autotune.report.page.problems import ProblemsContents
from autotune.report.problems.overview import Overview

GENERATOR = "autotune report"


def page(findings: Findings, study: Invocation | None = None) -> str:
    """`study` is how a command line named it, for the advice on what to run next."""
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "date": _date,
        "figure": units.figure,
        "measured": units.measured,
        "percent": "{:.0%}".format,
        "plural": units.plural,
        "quantity": lambda number, name: quantity(name, number),
        "ratio": units.ratio,
        "rough": units.rough_ratio,
        "share_of": _share_of,
        "span": units.span,
        "spell": spell,
    }
    study = study or default_invocation(findings)
    if isinstance(findings, Overview):
        template = environment.get_template("problems.html")
        return template.render(page=ProblemsContents(findings, study), generator=GENERATOR)
    if findings.spec.problems and not study.assignments:
        study = study.of_problem(findings.search.problem)
    contents = Contents(findings, study)
    with styled():
        return environment.get_template("page.html").render(page=contents, generator=GENERATOR)


def _as_text(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    # Bytes that a program printed and that are not UTF-8 arrive as lone surrogates.
    return units.printable(str(value)).encode(errors="replace").decode()


def _share_of(gain: float, largest: float) -> float:
    """Gains multiply, so a bar's length goes by their logarithms."""
    return max(math.log(gain) / math.log(largest), 0.0) if largest > 1 else 0.0


def _date(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().strftime("%Y-%m-%d %H:%M %Z")
