"""What a real program is given where a parameter is inactive."""

import autotune

STUDY = """
    [parameters]
    long = [false, true]
    window = { values = [20, 24], when = "long" }
    [baseline]
    long = false
    window = 24
    [command]
    program = ["./app"]
    flags = ["-w {window}"]
    env = { W = "{window}" }
    templates = { "app.ini" = "app.ini.in" }
    [[command.expect]]
    equals = "right"
"""


def test_a_flag_a_variable_and_a_line_of_a_template_are_left_out(project):
    project.script('echo "$* | ${W-unset} | $(cat app.ini | xargs)" >> "$HERE/log"; echo right')
    project.write("app.ini.in", "first\nwindow={window}\nsize={window if long else 0}\n")
    result = autotune.run(project.write("study.toml", STUDY), confirm=False)
    assert set(project.lines("log")) == {
        " | unset | first size=0",
        "-w 20 | 20 | first window=20 size=20",
        "-w 24 | 24 | first window=24 size=24",
    }
    assert result.warnings == []


def test_the_reference_gets_what_is_active_on_the_timed_problem_on_every_input(project):
    project.write("a.in", "block={block}")
    study = """
        problem = { n = 1000 }
        checks = [{ n = 10 }]
        parameters = { k = [1], block = { values = [8], when = "n > 100" } }
        [command]
        templates = { a = "a.in" }
        env = { K = "{k or 7}" }
        setup = ["touch", "{block}"]
        reference = ["sh", "-c", 'echo {n} $(ls) $(cat a) ${{K-unset}} >> "$HERE/log"; echo 1']
        program = ["echo", "{k}"]
        expect = [{}]
    """
    autotune.run(project.write("study.toml", study), confirm=False)
    assert set(project.lines("log")) == {"1000 8 a block=8 unset", "10 8 a block=8 unset"}
