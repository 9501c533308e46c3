"""Every way in which a fast kernel can be wrong, on the CPU device only."""

KERNEL = """
enum { SLOW, GOOD, OFF, UNWRITTEN, NOT_A_NUMBER, BAD_SYNTAX, WILD, ENDLESS, OVERRUN, UNDERRUN,
       SPOILS_INPUT, HOARDS, EVEN_ONLY, RARE, STALE_SCRATCH, HUGE_GROUP, EMPTY };

__kernel void triple(__global float *y, __global float *x, __global float *spare, const int n) {
    const int i = get_global_id(0);
#if V == 11
    __local volatile float hoard[1 << 23];
    hoard[get_local_id(0) * 997] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
#elif V == 5
    no such statement;
#endif
    if (i >= (V == EVEN_ONLY ? n / 2 * 2 : n) || (V == UNWRITTEN && i == 9)) return;
    volatile int ballast = 0;
    while (ballast < (V == SLOW ? 2000 : V == GOOD ? 250 : 0)) ballast++;
    if (V != STALE_SCRATCH) spare[i] = 2 * x[i];
    y[i] = x[i] + spare[i];
    if (i) return;
    if (V == OFF) y[0] *= 1.001f;
    if (V == NOT_A_NUMBER) y[0] = NAN;
    if (V == WILD) y[1L << 44] = 1;
    if (V == ENDLESS) while (*(volatile __global float *)x < 1e30f) {}
    if (V == OVERRUN) y[n] += 1;
    if (V == UNDERRUN) spare[-3] = 0;
    if (V == SPOILS_INPUT) x[0] = 5;
#if V == 13
#ifdef __x86_64__
    const ulong now = __builtin_ia32_rdtsc();
#else
    const ulong now = __builtin_readcyclecounter();
#endif
    if ((now * 0xD1342543DE82EF95UL >> 33) % 4 == 0) y[0] = 0;
#endif
}
"""
STUDY = """
[parameters]
V = { min = 0, max = 16 }
[baseline]
V = 0
[problem]
n = 4096
[[checks]]
n = 33
[search]
timeout = "2s"
[opencl]
source = "triple.cl"
reference = "reference.py:triple"
[opencl.buffers]
x = { dtype = "float32", shape = "n" }
y = { dtype = "float32", shape = "n", role = "output" }
spare = { dtype = "float32", shape = "n", role = "scratch" }
[[opencl.launches]]
kernel = "triple"
global = "0 if V == 16 else n"
local = "2**20 if V == 15 else 32"
args = ["y", "x", "spare", "int32(n)"]
"""
EXPECTED = {
    0: ("ok", ""),
    1: ("ok", ""),
    2: ("wrong", "(1 of 4,096 differ)"),
    3: ("wrong", "never written"),
    4: ("wrong", "y[0] = nan"),
    5: ("build_failed", "triple.cl:11"),
    6: ("crashed", "SIGSEGV"),
    7: ("timeout", "stopped after"),
    8: ("wrong", "outside a buffer: y[4096]"),
    9: ("wrong", "outside a buffer: spare[-3]"),
    10: ("wrong", "changed its input: x[0] = 5.0000"),
    11: ("launch_failed", "local memory"),
    12: ("wrong", "with n=33: y[32]"),
    13: ("wrong", "y[0] = 0.0000"),
    14: ("wrong", "4,096 of 4,096 differ"),
    15: ("launch_failed", "max_work_group_size"),
    16: ("launch_failed", "must be 1 or more"),
}


def test_each_fault_gets_its_status_and_the_right_kernel_wins_on_two_devices(project):
    project.write("triple.cl", KERNEL)
    project.write("reference.py", "def triple(x):\n    return {'y': 3 * x.astype(float)}")
    project.write("study.toml", STUDY)
    two = {"POCL_DEVICES": "pthread pthread"}
    cpus = [d["index"] for d in project.json("devices", env=two) if "pthread" in d["name"]][:2]

    result = project.json("run", "study.toml", "--device", cpus[0], "--device", cpus[1], env=two)

    trials = project.trials("V")
    assert {v: t["status"] for v, t in trials.items()} == {v: e[0] for v, e in EXPECTED.items()}
    for variant, (_, reason) in EXPECTED.items():
        assert reason in (trials[variant]["reason"] or "")
    assert (result["verdict"], result["best"]["config"]) == ("winner", {"V": 1})
    assert len({trial["device"] for trial in trials.values()}) == 2
    assert project.autotune("export", "study.toml").stdout == "-DV=1\n"
    assert not project.processes()
