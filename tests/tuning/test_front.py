"""Several objectives, on simulated machines whose true front is known."""

import json
import math
import random
from dataclasses import replace

import pytest

import autotune
from autotune.api.reading import findings_of
from autotune.api.result import Result
from autotune.errors import AutotuneError, RunError, StudyError
from autotune.model import Status
from autotune.report.commands import Invocation
from autotune.report.summary import summary
from benchmarks.simulation import Machine

POINTS = [(4, 50), (1, 90), (2, 60), (3, 70), (16, 20), (17, 30), (8, 40), (9, 40)]
"""Each configuration's time, and the figure that it prints."""
FRONT = [1, 2, 0, 6, 4]


class Printing(Machine):
    """Both of its figures are noisy, each on its own."""

    def __init__(self, points=POINTS, noise=0.01, fails=lambda request, runs: False, **options):
        super().__init__(self._seconds, **options)
        self.points, self.fails, self.rng, self.noise = points, fails, random.Random(0), noise

    def runs(self, k):
        return sum(call.config["k"] == k for call in self.calls)

    def _figure(self, request, column):
        return self.points[request.config["k"]][column] * math.exp(self.rng.gauss(0, self.noise))

    def _seconds(self, request):
        is_wrong = self.fails(request, self.runs(request.config["k"]))
        return Status.WRONG if is_wrong else self._figure(request, 0) / 2

    def _run(self, request):
        sample = super()._run(request)
        return replace(
            sample, measurements={**sample.measurements, "rate": self._figure(request, 1)}
        )

    def front(self, db, objective=("time", "rate"), more=None, **options):
        tables = {"parameters": {"k": list(range(len(self.points)))}, "baseline": {"k": 0}}
        tables |= {"search": {"objective": list(objective)}, **(more or {})}
        self.findings = self.tune(db, tables, **options)
        return [point["config"]["k"] for point in self.findings.as_json()["front"]]


@pytest.fixture
def db(tmp_path):
    return tmp_path / "study.sqlite"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    machine = Printing()
    machine.front(tmp_path_factory.mktemp("front") / "study.sqlite")
    return machine.findings


def test_the_front_is_in_order_of_the_first_objective_and_starts_with_the_best(tuned):
    data = tuned.as_json()
    assert [point["config"]["k"] for point in data["front"]] == FRONT
    assert (data["verdict"], data["best"]["config"], data["warnings"]) == ("winner", {"k": 1}, [])
    assert data["counts"] == {"ok": 8}, "a slow run is not cut off"
    assert data["front"][-1]["objectives"] == pytest.approx({"time_s": 8, "rate": 20}, rel=0.03)
    assert all(point["rounds"] >= 3 and point["checked_runs"] > 3 for point in data["front"])
    text = summary(tuned, Invocation("study"))
    assert "Winner by time_s: k=1" in text and "Front     time_s" in text and "k=4\n" in text


def test_where_takes_the_first_point_that_fits(tuned):
    result = Result(tuned)
    assert [result.export(where=w) for w in (None, "rate < 45", "k == 4")] == ["1\n", "6\n", "4\n"]
    exported = json.loads(result.export(format="json", where="rate < 55 and time_s < 3"))
    assert exported["config"] == exported["best"]["config"] == {"k": 0}


@pytest.mark.parametrize(
    ("where", "format", "error", "message"),
    [
        ("rate < 5", "cmdline", RunError, r"no point .* `rate < 5`; rate runs from \d"),
        ("rat < 5", "cmdline", StudyError, "--where.*unknown name `rat`.*`rate`"),
        ("rate", "cmdline", StudyError, "neither true nor false"),
        ("rate < 5MB", "cmdline", StudyError, "takes no unit"),
        ("", "cmdline", StudyError, "empty"),
        ("rate < 55", "csv", AutotuneError, "chooses one configuration"),
    ],
)
def test_where_says_why_it_cannot_choose(tuned, tmp_path, where, format, error, message):
    with pytest.raises(error, match=message):
        Result(tuned).export(tmp_path / "out", format=format, where=where)
    assert not (tmp_path / "out").exists()


def test_the_report_plots_the_front(tuned, tmp_path):
    page = Result(tuned).report(tmp_path / "page.html").read_text(encoding="utf-8")
    section = page.partition('<section id="front">')[2].partition("</section>")[0]
    assert 'aria-label="The front of rate against time_s"' in section
    assert section.count("<code>k=") == len(FRONT)


def test_each_objective_has_its_direction_and_the_limits_hold(db):
    machine = Printing()
    assert machine.front(db, [{"maximize": "rate"}, "time"]) == [1]
    limited = {"limits": {"small": "rate < 65"}}
    assert machine.front(db, ["rate", "time"], limited) == [4, 6, 0, 2]


def test_one_objective_has_no_front_in_a_list_or_not(db):
    tables = {"parameters": {"k": [0, 1]}}
    plain = Printing().tune(db, tables)
    listed = Printing().tune(db, tables | {"search": {"objective": ["time"]}})
    assert listed.verdict == plain.verdict and "front" not in listed.as_json()
    with pytest.raises(AutotuneError, match="has one objective"):
        Result(listed).export(where="rate < 1")


@pytest.mark.parametrize(
    ("objective", "message"),
    [([], "empty"), (["time", "time_s"], "twice"), (["time", "rat"], "unknown name `rat`")],
)
def test_a_wrong_list_is_refused(db, objective, message):
    with pytest.raises(StudyError, match=message):
        Printing().front(db, objective)


def test_several_problems_are_refused(project, timed_program):
    with (project.path / "study.toml").open("a") as study:
        study.write(
            '\n[search]\nobjective = ["time", "cpu"]\n[problem]\nn = 1\n[[problems]]\nn = [1, 2]\n'
        )
    with pytest.raises(StudyError, match="one problem at a time"):
        autotune.run("study.toml")


def test_noise_does_not_put_equals_on_the_front(db):
    front = Printing([(2, 50)] * 12 + [(1, 90)] * 12, noise=0.05).front(db)
    assert len(front) == 2 and front[0] >= 12 and front[1] == 0


def test_a_gain_that_noise_hides_is_pointed_out(db):
    machine = Printing([(2, 50), (1.5, 50)], noise=0.6)
    assert machine.front(db) == [0]
    assert any("k=1 looked" in text and "unproven" in text for text in machine.findings.warnings)


def test_fresh_runs_drop_a_lucky_trial_and_admit_the_one_that_it_hid(db):
    class Lucky(Printing):
        def _figure(self, request, column):
            is_lucky = request.config["k"] == 7 and self.runs(7) <= column
            return super()._figure(request, column) * (0.8 if is_lucky else 1)

    assert Lucky().front(db) == FRONT


def test_a_point_that_is_seldom_wrong_gives_way_to_the_one_behind_it(db):
    quick = [(time / 100, rate) for time, rate in POINTS]
    machine = Printing(quick, fails=lambda request, runs: request.config["k"] == 6 and runs == 45)
    assert machine.front(db) == [1, 2, 0, 7, 4]
    assert min(point.checked_runs for point in machine.findings.verdict.front) > 45


def test_a_point_that_fails_on_another_problem_is_never_exported(db):
    machine, problem = Printing(), {"problem": {"n": 1}}
    assert machine.front(db, more=problem) == FRONT
    before = machine.findings
    machine.fails = lambda request, runs: request.config["k"] == 6
    machine.front(db, more={"problem": {"n": 2}})
    assert Result(before).export(where="rate < 45") == "4\n"
    assert "k=6 has left the front" in findings_of(db, before.search.fingerprint).warnings[0]
    machine.fails = lambda request, runs: False
    assert machine.front(db, more=problem) == [1, 2, 0, 7, 4]


def test_an_interrupted_race_resumes_and_a_finished_one_only_reruns_its_points(db):
    def interrupts(request, runs):
        if len(machine.calls) == 24:
            raise KeyboardInterrupt

    machine, whole = Printing(fails=interrupts), Printing()
    with pytest.raises(KeyboardInterrupt):
        machine.front(db)
    machine.fails = whole.fails
    assert machine.front(db) == whole.front(db.with_name("whole.sqlite")) == FRONT
    assert len(machine.calls) < len(whole.calls) + 12
    verdict, machine.calls = machine.findings.verdict, []
    machine.front(db)
    assert machine.findings.verdict == verdict
    assert sorted(call.config["k"] for call in machine.calls) == sorted(FRONT)


def test_there_is_no_front_until_it_is_confirmed(db):
    machine = Printing()
    assert machine.front(db, confirm=False) == []
    with pytest.raises(RunError, match="no front has been confirmed"):
        Result(machine.findings).export(where="rate < 45")


def test_a_deadline_leaves_time_to_confirm_the_front(db):
    machine = Printing(POINTS + [(10, 95)] * 300)
    assert machine.front(db, more={"constraints": {"few": "k < 8"}}, confirm=False) == []
    started = machine.now
    assert machine.front(db, time="10m") == FRONT
    assert machine.now - started <= 600 and machine.findings.counts[Status.OK] < 300


def test_a_kernel_has_a_front_too(db):
    machine = Printing([(time / 100, rate) for time, rate in POINTS[:4]], kernel=True)
    assert machine.front(db, ["time", "k"], {"constraints": {"any": "k >= 0"}}) == [1, 0]


@pytest.mark.parametrize("seed", [12, 19])
def test_a_short_race_names_no_best_that_its_own_interval_puts_behind_the_baseline(db, seed):
    machine = Printing([(1, 90), (1.4, 60)], noise=0.08)
    machine.rng = random.Random(seed)
    assert machine.front(db, time="8s") == [0, 1]
    assert machine.findings.verdict.kind == "baseline"
