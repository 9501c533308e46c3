"""The setup, the service and the teardown around each run."""

import pickle
import socket
import tomllib

import psutil
import pytest

from autotune.errors import RunError, StudyError
from autotune.model import Config, Status
from autotune.targets.command import ports
from autotune.targets.command.argv import Commands
from autotune.targets.command.table import CommandTable
from autotune.targets.command.target import CommandTarget
from autotune.targets.registry import read_study
from tests.targets.programs import Bench
from tests.targets.serving import SERVICE, add_server, survivors

NOTE = """["sh", "-c", 'echo "$0" >> "$HERE/log"', "{}"]"""
STEPS = f"setup = {NOTE.format('setup {k}')}\nteardown = {NOTE.format('teardown {k}')}\n"


@pytest.fixture(autouse=True)
def _has_a_server_and_leaves_nothing_running(project, monkeypatch):
    add_server(project)
    monkeypatch.setenv("TEST_MARK", project.mark)
    yield
    assert not survivors(project)


def measure(project, table, k=0, **request):
    """Another input's run is made once, where the timed problem's may be made again."""
    return Bench(project, table).measure(k, **{"input": 1, **request})


def test_the_steps_run_in_order_in_the_run_folder(project):
    project.write("seed.txt", "41")
    outcome = measure(
        project,
        """
        files = { seed = "seed.txt" }
        setup = ["sh", "-c", "echo $(($(cat seed) + {k})) > made"]
        program = ["cp", "made", "out"]
        teardown = ["sh", "-c", 'mv out "$HERE/log"']
        expect = [{ from = "out", equals = 42 }]
        """,
        k=1,
    )
    assert (outcome.status, project.lines("log")) == (Status.OK, ["42"])


def test_the_setup_and_the_teardown_work_on_copies_of_the_users_files(project):
    mine = {"seed": "42", "work": "from a run by hand", "notes": "mine", "lock": ""}
    paths = {name: project.write(name, text) for name, text in mine.items()}
    table = f"""
        setup = ["mv", "seed", "work"]
        program = ["cat", "./work"]
        teardown = ["rm", "-f", "{paths.pop("lock")}", "notes"]
        expect = [{{ equals = 42 }}]
    """
    bench = Bench(project, table)
    assert [bench.measure(input=1).status for _ in range(2)] == [Status.OK] * 2
    assert all(path.read_text() == mine[name] for name, path in paths.items())


def test_the_program_reads_what_a_script_in_the_setup_makes_and_not_an_old_file(project):
    project.write("work", "from a run by hand")
    table = """
        setup = ["sh", "-c", "echo 4{k} >work"]
        program = ["cat", "work"]
        expect = [{ equals = 42 }]
    """
    assert measure(project, table, k=2).status is Status.OK


def test_a_cut_off_counts_only_the_program(project):
    table = """
        setup = ["sh", "-c", "sleep 0.6"]
        program = ["true", "{k}"]
    """
    assert measure(project, table, cut_off_s=0.5).status is Status.OK


@pytest.mark.parametrize(
    ("script", "limits", "status"),
    [
        ("exit 3", {}, Status.CRASHED),
        ("echo 7", {}, Status.WRONG),
        ("sleep 600", {"timeout_s": 0.05}, Status.TIMEOUT),
        ("sleep 600", {"cut_off_s": 0.05}, Status.CUT_OFF),
    ],
)
def test_the_teardown_follows_every_ending(project, script, limits, status):
    table = f'{STEPS}program = ["sh", "-c", "{script}"]\nexpect = [{{ equals = 1 }}]'
    assert measure(project, table, k=2, **limits).status is status
    log = project.lines("log")
    assert log
    assert log == ["setup 2", "teardown 2"] * (len(log) // 2)


def test_a_failed_setup_rejects_the_configuration_and_is_torn_down(project):
    outcome = measure(
        project,
        f"""
        setup = ["sh", "-c", "sleep 600 & echo no such mode >&2; exit 4"]
        program = {NOTE.format("program")}
        teardown = {NOTE.format("teardown")}
        """,
    )
    assert outcome.status is Status.LAUNCH_FAILED
    assert outcome.reason == "command.setup exited with status 4: no such mode"
    assert project.lines("log") == ["teardown"]


def test_a_failed_teardown_warns_once_and_blames_nothing(project):
    bench = Bench(project, 'program = ["true"]\nteardown = ["sh", "-c", "exit {k + 1}"]')
    first, second = bench.measure(0, input=1), bench.measure(1, input=1)
    assert (first.status, second.status, second.warnings) == (Status.OK, Status.OK, ())
    assert "command.teardown exited with status 1" in first.warnings[0]


def test_what_the_setup_starts_lives_until_the_teardown(project):
    outcome = measure(
        project,
        """
        setup = ["sh", "-c", "sleep 600 & echo $! > pid"]
        program = ["sh", "-c", "kill -0 $(cat pid)"]
        teardown = ["sh", "-c", "kill $(cat pid) && while kill -0 $(cat pid); do sleep 0.01; done"]
        """,
    )
    assert (outcome.status, outcome.warnings) == (Status.OK, ())


@pytest.mark.parametrize(
    ("mode", "ready"),
    [
        ("plain", ""),
        ("daemon", ""),
        ("binds-then-daemon", ""),
        ("binds-then-daemon", "ready_pattern = 'ready on'"),
        ("daemon", "ready_pattern = 'logged'\nlog = 'server.log'"),
        ("plain", 'ready = ["./server", "ask", "{port}"]'),
    ],
)
def test_a_service_is_awaited_measured_and_ended_with_sigterm(project, mode, ready):
    outcome = measure(project, SERVICE.replace("MODE", mode) + ready, k=3)
    assert outcome.status is Status.OK, outcome
    assert project.lines("log") == ["terminated"]


def test_the_steps_of_a_service_come_in_order(project):
    service = f"""
        prepare = {NOTE.format("prepare")}
        stop = ["./server", "ask", "{{port}}", "q"]
    """
    outcome = measure(project, STEPS + SERVICE.replace("MODE", "daemon") + service, k=1)
    assert (outcome.status, outcome.warnings) == (Status.OK, ())
    assert project.lines("log") == ["setup 1", "prepare", "quit", "teardown 1"]


def test_a_comparison_and_a_reference_can_ask_the_service(project):
    table = SERVICE.replace("MODE", "plain")
    ask = '["./server", "ask", "{port}"]'
    compared = table.replace("equals = 'answer'", f"compare = {ask}")
    assert measure(project, compared).status is Status.OK
    # The reference's service has the baseline's values, and this one answers with `k`.
    referred = f"reference = {ask}\n" + table.replace("equals = 'answer'", "pattern = '.+'")
    bench = Bench(project, referred.replace("'answer'", "'{k}'"))
    assert bench.measure(0, input=1).status is Status.OK
    assert "is '5', expected '0'" in bench.measure(5, input=1).reason


def test_the_memory_of_a_service_is_apart_from_the_clients(project):
    for mode, least, most in (("plain", 0, 8), ("large", 32, 40), ("three-large", 96, 110)):
        measured = measure(project, SERVICE.replace("MODE", mode)).samples[0].measurements
        assert least < measured["service_peak_memory_bytes"] / 2**20 < most
        assert measured["peak_memory_bytes"] < 8 * 2**20


def test_the_cpu_time_of_a_service_is_what_it_spends_on_the_client(project):
    table = SERVICE.replace("MODE", "daemon")
    busy = measure(project, table.replace('"ask", "{port}"', '"ask", "{port}", "b"'))
    prepared = measure(project, table + 'prepare = ["./server", "ask", "{port}", "b"]')
    assert busy.samples[0].measurements["service_cpu_s"] >= 0.08
    assert prepared.samples[0].measurements["service_cpu_s"] < 0.08


@pytest.mark.parametrize(
    ("script", "status", "reason"),
    [
        ("echo bad directive; exit 1", "launch_failed", "status 1 before it was ready: bad"),
        ("(sleep 0.05; echo bad; exit 2) &", "launch_failed", "status 2 before it was ready: bad"),
        ("echo bad", "launch_failed", "ended before it was ready: bad. If `start` has another"),
        ("echo bad; exec sleep 600", "timeout", "it does not listen on 127.0.0.1:"),
    ],
)
def test_a_service_that_does_not_start_is_rejected_with_its_log(project, script, status, reason):
    table = f"""{STEPS}program = {NOTE.format("client")}
        [service]
        start = ["sh", "-c", "{script}", "{{port}}"]
        start_timeout = {0.3 if status == "timeout" else 60}
    """
    outcome = measure(project, table)
    assert (outcome.status, reason in outcome.reason) == (status, True), outcome
    assert outcome.log.startswith("--- service stdout\nbad")
    assert set(project.lines("log")) == {"setup 0", "teardown 0"}


@pytest.mark.parametrize("mode", ["plain", "daemon"])
def test_a_service_that_dies_ends_the_client_and_rejects_the_run(project, mode):
    client = 'program = ["sh", "-c", "./server ask {port} c; sleep 600"]\nfiles = {server="server"}'
    table = SERVICE.replace("MODE", mode).replace('program = ["./server", "ask", "{port}"]', client)
    outcome = measure(project, table, timeout_s=600)
    assert outcome.status is Status.CRASHED
    assert outcome.reason.startswith("the service was killed by SIGABRT during the run")
    assert "out of luck" in outcome.log


def test_a_failed_preparation_shows_the_services_log_too(project):
    outcome = measure(project, SERVICE.replace("MODE", "plain") + 'prepare = ["false"]')
    assert outcome.reason == "command.service.prepare exited with status 1"
    assert "--- service stdout\nready on" in outcome.log


def test_a_service_that_ignores_sigterm_is_killed(project):
    table = """
        program = ["true", "{k}"]
        [service]
        start = ["sh", "-c", "trap '' TERM; echo up; sleep 600"]
        ready_pattern = "up"
        stop_timeout = 0.05
    """
    outcome = measure(project, table)
    assert (outcome.status, "was killed" in outcome.warnings[0]) == (Status.OK, True)


def test_an_external_service_is_started_and_stopped_by_its_commands(project):
    table = f"""
        program = {NOTE.format("client")}
        [service]
        external = true
        start = {NOTE.format("start {k}")}
        ready = ["sh", "-c", 'tail -n 1 "$HERE/log" | grep start']
        stop = {NOTE.format("stop")}
    """
    outcome = measure(project, table)
    assert project.lines("log") == ["start 0", "client", "stop"]
    assert "service_cpu_s" not in outcome.samples[0].measurements


@pytest.fixture
def stranger():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):  # Nothing has connected to it.
            listener.accept()


def test_a_port_in_use_stops_the_run_before_any_command(project, stranger):
    table = STEPS + SERVICE.replace("MODE", "plain")
    with pytest.raises(RunError, match=f"port {stranger} is in use") as caught:
        Bench(project, table, port=[stranger], k=[0]).measure(input=1)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert not project.lines("log")


@pytest.mark.parametrize("start", [None, "echo ready; exec sleep 600"], ids=["fails", "goes on"])
def test_a_port_that_is_taken_at_the_last_moment_is_replaced(project, stranger, monkeypatch, start):
    table = SERVICE.replace("MODE", "plain")
    if start:
        script = f"[ $1 = {stranger} ] && {{{{ {start}; }}}}; exec $HERE/server plain $1 answer"
        table = table.replace('["./server", "plain",', f'["sh", "-c", "{script}", "sh",')
        table += "ready_pattern = 'ready'"
    choices, is_taken, looks = [ports.free_port(), stranger], ports.is_taken, []
    monkeypatch.setattr(ports, "free_port", choices.pop)
    monkeypatch.setattr(ports, "is_taken", lambda p: looks.append(p) or (looks[1:] and is_taken(p)))
    assert (measure(project, table).status, choices) == (Status.OK, [])


def test_a_ready_command_that_passes_without_the_service_is_refused(project):
    table = 'program = ["true"]\n[service]\nstart = ["sleep", "{k}"]\nready = ["true"]'
    with pytest.raises(RunError, match="passes before the service has been started"):
        measure(project, table)


def test_a_parameter_that_is_called_port_keeps_its_value(project):
    port = ports.free_port()
    table = SERVICE.replace("MODE", "plain").replace("'answer']", "'{port}']")
    bench = Bench(project, table.replace("'answer'", str(port)), port=[port])
    assert bench.measure(input=1).status is Status.OK


def test_the_free_port_does_not_tell_configurations_apart(project):
    table = CommandTable.read(tomllib.loads(SERVICE.replace("MODE", "{k % 2}")))
    invocations = [Commands(table, project.path, {}).invocation({"k": k}) for k in (0, 2, 1)]
    assert invocations[0] == invocations[1] != invocations[2]


def test_an_export_leaves_the_free_port_unfilled():
    text = 'flags = "-p {port} -k {k}"\nenv = { PORT = "{port}" }' + SERVICE
    exports = CommandTarget(CommandTable.read(tomllib.loads(text))).exports({})
    assert exports.words(Config({"k": 1})) == ["-p", "{port}", "-k", "1"]
    assert exports.variables(Config({"k": 1})) == {"PORT": "{port}"}


def test_a_port_that_is_switched_off_makes_another_command(project):
    table = CommandTable.read(tomllib.loads(SERVICE.replace("MODE", "{port if k > 1 else k}")))
    assert len({Commands(table, project.path, {}).invocation({"k": k}) for k in range(3)}) == 3


def test_an_export_leaves_a_sum_with_the_free_port_unfilled(project):
    project.write("a.in", "{port + 2} {flags}")
    text = 'flags = "-p {port + 1} -k {k}"\nenv = { P = "{port * 2}" }\ntemplates.a = "a.in"'
    data = {"parameters": {"k": [1]}, "command": tomllib.loads(text + SERVICE)}
    exports = CommandTarget(read_study(data, project.path)[1].target_table).exports({})
    config = Config({"k": 1})
    assert exports.words(config) == ["-p", "{port + 1}", "-k", "1"]
    assert exports.variables(config) == {"P": "{port * 2}"}
    assert exports.files(config)["a"].content == b"{port + 2} -p '{port + 1}' -k 1"


def test_the_files_that_the_steps_read_are_reported(project):
    names = ["setup", "start", "ready", "prepare", "stop", "teardown"]
    read = {n: f"""["sh", "-c", 'cat "$HERE/{n}.txt"; THEN']""" for n in names}
    scripts = {"start": "touch up; while [ -e up ]; do sleep 0.01; done", "ready": "[ -e up ]"}
    scripts["stop"] = "rm up"
    keys = {n: f"{n} = {words.replace('THEN', scripts.get(n, ':'))}" for n, words in read.items()}
    files = {str(project.write(f"{name}.txt", name)) for name in names}
    lines = ['program = ["true", "{k}"]', keys.pop("setup"), keys.pop("teardown"), "[service]"]
    assert files <= measure(project, "\n".join([*lines, *keys.values()])).read


@pytest.mark.parametrize(
    ("service", "message"),
    [
        ('start = ["x"]', "nothing says when the service is ready"),
        ('start = ["x"]\nport = 1\nexternal = true', "add a `stop` command"),
        ('start = "x --port 1"\nport = 1', "give a list of words"),
    ],
)
def test_an_incomplete_service_is_explained(service, message):
    with pytest.raises(StudyError, match=message):
        CommandTable.read(tomllib.loads(f'program = ["true"]\n[service]\n{service}'))


def test_other_children_of_the_process_are_spared(project):
    with psutil.Popen(["sleep", "600"]) as other:
        measure(project, f'{STEPS}program = ["true"]')
        assert other.poll() is None
        other.kill()
