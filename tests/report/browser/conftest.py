"""A real browser, and the reports of a full, a small, an interrupted and an all-rejected study."""

import shutil
import signal
import uuid

import pytest

from tests.conftest import Project
from tests.report.studies import replay_study

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
BASELINE = '[baseline]\nWG = 32\nTILE = 1\nMODE = "plain"\n'
PROGRAM = """
    echo "$1" >> "$HERE/runs.log"
    [ "$(sort -u "$HERE/runs.log" | wc -l)" -gt "${STOP_AFTER:-99}" ] && sleep 600
    [ "$1" -gt "$2" ] && { echo "block $1 is too large" >&2; exit 1; }
    echo "took $(( ($1 == 1 ? 9000 : 100) * ($FUSED == 1 ? 4 : 5) + $1 ))"
"""
STUDY = """
    [parameters]
    block = {blocks}
    fused = {fused}
    note = ["two words"]
    {baseline}
    [problem]
    most = {most}
    [command]
    program = ["./app"]
    flags = ["{{block}} {{most}} --note {{note}}"]
    env = {{ FUSED = "{{fused}}" }}
    time = {{ pattern = 'took (\\d+)', unit = "ms" }}
"""


def program_study(factory, blocks, fused=(0, 1), baseline=None, most=16):
    """Blocks over `most` crash, a block of 1 is terrible, and `fused` gives all the gain."""
    project = Project(factory.mktemp("study"), uuid.uuid4().hex)
    project.script(PROGRAM)
    table = f'[baseline]\n    block = {baseline}\n    fused = 0\n    note = "two words"'
    values = {"blocks": blocks, "fused": list(fused), "most": most}
    project.write("study.toml", STUDY.format(baseline=table if baseline else "", **values))
    return project


def reported(project):
    project.autotune("report", "study.toml")
    return project


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("full"), uuid.uuid4().hex)
    tables = BASELINE + '[metrics]\n"GB/s" = "0.004 / time_s"\n[limits]\nquick = "time_s < 0.005"'
    replay_study(project.path, tables=tables).rename(project.path / "study.toml")
    project.autotune("run", "study.toml")
    return reported(project)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    project = program_study(tmp_path_factory, [1, 4, 8, 32], baseline=8)
    project.autotune("run", "study.toml", "--strategy", "exhaustive")
    return reported(project)


@pytest.fixture(scope="session")
def interrupted(tmp_path_factory):
    """It is stopped in its fourth trial, while the baseline still leads."""
    project = program_study(tmp_path_factory, [2, 3, 64, 5, 6, 7], fused=[0], baseline=2)
    flags = "--strategy", "exhaustive", "--trials", "5", "--set", "most=9"
    run = project.start("run", "study.toml", *flags, env={"STOP_AFTER": "3"})
    project.wait_for(lambda: len(set(project.lines("runs.log"))) > 3)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=60)
    return reported(project)


@pytest.fixture(scope="session")
def all_rejected(tmp_path_factory):
    project = program_study(tmp_path_factory, [32, 64])
    project.autotune("run", "study.toml", status=1)
    return reported(project)


@pytest.fixture(params=["full", "small", "interrupted", "all_rejected"])
def each(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def show(browser):
    """Opens a report. The test fails on any script error, dialog or request for another file."""
    page, trouble = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("console", trouble.append)
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or trouble.append(r),
    )

    def open_(report):
        page.goto((report.path / "study.html" if isinstance(report, Project) else report).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_
    page.close()
    assert not trouble
