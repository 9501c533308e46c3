"""Runs what serves each problem again, in one set of workers."""

import json
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from autotune.api.candidates import Candidate, exported_winner
from autotune.api.options import Options
from autotune.api.problems.reading import Settings, chosen_portfolios
from autotune.api.running import watching
from autotune.api.session import open_problems
from autotune.api.setup import set_up
from autotune.api.verifying import verify_case
from autotune.dispatch import Rule
from autotune.errors import AutotuneError
from autotune.model import Config
from autotune.report.verification import ProblemsVerification, Verification
from autotune.study.load import Study
from autotune.tuning.session import Session

Candidates = Callable[[str, Config], Candidate | None]
"""Gives what to run on a device of this name for a problem."""


def verify_problems(
    study: Study, config: Path | None, options: Options, allowed: float | None, progress: bool
) -> Verification:
    settings = options.problem or {}
    prefer, candidates = _exported(study, config) if config else _stored(study, settings)
    found: list[tuple[Config, Verification]] = []
    with tempfile.TemporaryDirectory(prefix="autotune-") as folder, watching(progress) as observer:
        tried = replace(study, scratch=Path(folder) / "verify.sqlite")
        with (
            set_up(tried, replace(options, prefer=prefer), observer) as setup,
            open_problems(setup, options, observer, {}) as session,
        ):
            (members := session.members).open()
            skipped = list(members.cases.refused)
            for done, member in enumerate(members.all):
                members.progress("verifying, problem", done + 1, len(members.all))
                if candidate := candidates(setup.case.device.name, member.problem):
                    own = nullcontext(Session(member.engine))
                    one = verify_case(member.case, setup.target, candidate, allowed, own)
                    found.append((member.problem, one))
                else:
                    skipped.append(member.problem)
    if not found:
        raise AutotuneError("none of the problems has a configuration to verify; run the study")
    label = members.cases.label
    warnings = [f"Nothing serves {label(problem)}, so it was not run." for problem in skipped]
    return ProblemsVerification.of(found, label, warnings)


def _stored(study: Study, settings: Settings) -> tuple[str, Candidates]:
    """A problem that has been added since gets what a dispatcher would give it."""
    if not (stored := chosen_portfolios(study, settings)):
        raise AutotuneError(f"{study.database} holds no winner to verify; `autotune run` finds one")

    def candidate(device: str, problem: Config) -> Candidate | None:
        portfolio = next((one for one in stored if one.device == device), stored[0])
        if entry := next((e for e in portfolio.problems if e.problem == problem), None):
            best, confirmed = entry.served, portfolio.kind != "unconfirmed"
            if best is None:
                return None
            return Candidate(best.config, best.time_s, portfolio.device, problem, {}, confirmed)
        rule = Rule.from_json(portfolio.rule or {})
        chosen = rule.choose({name: v for name, v in problem.items() if name in rule.kinds})
        return Candidate(chosen) if chosen else None

    return stored[0].device, candidate


def _exported(study: Study, path: Path) -> tuple[str, Candidates]:
    """A file with one configuration stands for every problem, but has no time for them."""
    try:
        data = json.loads(path.read_bytes())
        confirmed, device = data["verdict"] != "unconfirmed", str(data["device"])
        listed = {Config(entry["problem"]): entry["best"] for entry in data["problems"]}
        each = {
            problem: best
            and Candidate(
                Config(best["config"]), float(best["time_s"]), device, problem, {}, confirmed
            )
            for problem, best in listed.items()
        }
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        one = Candidate(exported_winner(study, path, {}).values)
        return "", lambda device, problem: one
    return device, lambda device, problem: each.get(problem) or None
