"""The winner of several problems, in each format that holds one configuration."""

from autotune.errors import AutotuneError
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.report.problems.wording import for_all_problems
from autotune.report.winner import WINNER_FORMATS, best_config, json_text
from autotune.study.fingerprint import listing


def winner_text(findings: Findings, format: str, quoting: str | None) -> str:
    """Takes the result of one problem or of several."""
    if isinstance(findings, Overview):
        return _for_several(findings, format, quoting)
    return WINNER_FORMATS[format](findings, quoting)


def _for_several(overview: Overview, format: str, quoting: str | None) -> str:
    config = best_config(overview)
    if format == "json":
        return json_text(overview, config if len(overview.configs) == 1 else None)
    texts = [(own, WINNER_FORMATS[format](own, quoting)) for own in only_winner(overview)]
    return for_all_problems(overview, texts, format)


def unserved_warnings(overview: Overview) -> list[str]:
    """A command line or a header cannot refuse a problem, as a dispatcher does."""
    labels = [overview.label(e.problem) for e in overview.portfolio.problems if not e.served]
    if not labels:
        return []
    return [f"This is not known to work for {listing(labels)}, which the run left out."]


def only_winner(overview: Overview) -> list[Findings]:
    """Each problem, if one configuration serves them all."""
    config = best_config(overview)
    if len(overview.configs) > 1:
        raise AutotuneError(
            f"{len(overview.configs)} configurations serve these problems. Export them with "
            "--format dispatch-python, dispatch-c or json, name one problem with --set, or put "
            "max_configs = 1 in [search] and run again"
        )
    return overview.with_winner(config)
