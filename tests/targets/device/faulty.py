"""One kernel with every way in which a fast kernel can be wrong, in any target's language."""

from contextlib import contextmanager

from autotune.api import setup
from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.model import Config, Request
from autotune.tuning.progress import Silent
from autotune.workers.evaluator import Ready
from tests.targets.device.languages import LANGUAGE, SELECTOR

# Most variants are chosen by an argument, so that they share one build.
KERNEL = """
$kernel void triple($global float *y, $global float *x, $global float *spare, int n, int v) {
    const int i = $index;
#if BUILT == $bad_syntax
    no such statement;
#elif BUILT == $hoards
    $local volatile float hoard[1 << 20];
    hoard[$local_index * 997 + v] = i;
    $barrier;
    if (hoard[n] == 0.5f) y[0] = 0;
#endif
    if (i >= (v == $even_only ? n / 2 * 2 : n) || (v == $unwritten && i == 9)) return;
    unsigned int ballast = n;
    for (int left = i ? 0 : v == $slow ? 16 * $steps : v == $good ? $steps : 0; left; left--)
        ballast = ballast * ballast + 1;
    if (ballast == 12345) return;
    if (v != $stale_scratch) spare[i] = 2 * x[i];
    y[i] = x[i] + spare[i];
    if (i) return;
    if (v == $off) y[0] = y[0] * 1.001f + 0.001f * (y[0] < 0 ? -1 : 1);
    if (v == $not_a_number) y[0] = $nan;
    if (v == $overrun) y[n] = 1;
    if (v == $underrun) spare[-3] = 0;
    if (v == $spoils_input) x[0] = 5;
#if BUILT == $rare
    if ((ticks() * 0xD1342543DE82EF95UL >> 33) % 4 == 0) y[0] = 0;
#elif BUILT == $wild
    y[1L << 44] = 1;
#elif BUILT == $endless
    while (*(volatile $global float *)x < 1e30f) {}
#endif
}
"""
STUDY = """
[parameters]
V = $variants
[baseline]
V = "slow"
[problem]
n = 64
[[checks]]
n = 33
[$table]
source = "triple$suffix"
options = $options
defines = { BUILT = "$number if V in $built else -1" }
reference = "reference.py:triple"
[$table.buffers]
x = { dtype = "float32", shape = "n" }
y = { dtype = "float32", shape = "n", role = "output" }
spare = { dtype = "float32", shape = "n", role = "scratch" }
[[$table.launches]]
kernel = "triple"
global = "0 if V == 'empty' else n"
local = "2**20 if V == 'huge_group' else 32"
args = ["y", "x", "spare", "int32(n)", "int32($number)"]
"""
EXPECTED = {
    "slow": ("ok", ""),
    "good": ("ok", ""),
    "off": ("wrong", "(1 of 64 differ)"),
    "unwritten": ("wrong", "never written"),
    "not_a_number": ("wrong", "y[0] = nan"),
    "overrun": ("wrong", "outside a buffer: y[64]"),
    "underrun": ("wrong", "outside a buffer: spare[-3]"),
    "spoils_input": ("wrong", "changed its input: x[0] = 5.0000"),
    "stale_scratch": ("wrong", "64 of 64 differ"),
    "even_only": ("wrong", "with n=33: y[32]"),
    "rare": ("wrong", "y[0] = 0.0000"),
    "bad_syntax": ("build_failed", f"triple{LANGUAGE.suffix}"),
    "hoards": ("launch_failed", "memory"),
    "huge_group": ("launch_failed", "max_work_group_size"),
    "empty": ("launch_failed", "must be 1 or more"),
    "wild": ("crashed", "SIGSEGV"),
    "endless": ("timeout", "stopped after"),
}
BUILT_APART = ("bad_syntax", "hoards", "rare", "wild", "endless")


def write_study(project, variants, ticks=("", []), steps=1, language=LANGUAGE):
    """Returns the study's text. `good` takes `steps`, and the baseline 16 times as many."""
    numbers = {name: number for number, name in enumerate(EXPECTED)}
    number = "(" + " + ".join(f"{numbers[name]} * (V == '{name}')" for name in variants) + ")"
    kernel = language.spell(KERNEL, steps=steps, **numbers)
    project.write(f"triple{language.suffix}", f"{ticks[0]} // first line\n{kernel}")
    project.write("reference.py", "def triple(x):\n    return {'y': 3 * x.astype(float)}")
    study = language.spell(
        STUDY, variants=list(variants), options=ticks[1], number=number, built=list(BUILT_APART)
    )
    project.write("study.toml", study)
    return study


def assert_as_expected(variant, status, reason):
    expected_status, expected_reason = EXPECTED[variant]
    if variant == "hoards" and status == "build_failed":  # NVIDIA's compiler refuses it already.
        expected_status, expected_reason = "build_failed", "shared"
    assert status == expected_status, (variant, reason)
    assert expected_reason in (reason or ""), variant


@contextmanager
def evaluator_of(study, **options):
    with setup.set_up(load_study(study), Options(device=SELECTOR, **options), Silent()) as ready:
        yield ready.evaluator


def measure(evaluator, timeout_s=60, **config):
    (outcome,) = evaluator.measure(Request(Config(config), timeout_s=timeout_s))
    return outcome


def next_finished(evaluator):
    while isinstance(event := evaluator.poll(1.0), Ready):
        evaluator.start(Request(event.config))
    return event
