"""Faulty kernels on two of PoCL's devices at once."""

from tests.targets.device import faulty


def test_each_fault_gets_its_status_and_the_right_kernel_wins_on_two_devices(project):
    variants = [v for v in faulty.EXPECTED if v not in ("rare", "endless", "hoards")]
    faulty.write_study(project, variants, steps=100_000)
    two = {"POCL_DEVICES": "pthread pthread"}
    cpus = [d["index"] for d in project.json("devices", env=two) if "pthread" in d["name"]][:2]

    result = project.json("run", "study.toml", "--device", cpus[0], "--device", cpus[1], env=two)

    trials = project.trials("V")
    for variant in variants:
        faulty.assert_as_expected(variant, trials[variant]["status"], trials[variant]["reason"])
    assert (result["verdict"], result["best"]["config"]) == ("winner", {"V": "good"})
    assert len({trial["device"] for trial in trials.values()}) == 2
    assert "-DV=good" in project.autotune("export", "study.toml").stdout.split()
    assert not project.processes()
