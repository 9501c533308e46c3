import autotune


def test_the_reduction_is_right_in_every_pattern_and_reports_its_bandwidth(project):
    configs = [{"PATTERN": "blocked", "VECTOR": 8, "UNROLL": 2}, {"PATTERN": "serial", "VECTOR": 4}]
    result = autotune.compare("reduction", configs, device="cpu", problem={"n": 200_003})
    best = result.to_dict()["best"]
    assert result.to_dict()["counts"] == {"ok": 3}
    assert best["measurements"]["GB/s"] == 4 * 200_003 / best["time_s"] / 1e9


def test_fast_math_is_rejected_in_the_compiler_study(project):
    configs = ["math=-ffast-math", "level=3,math=-fno-math-errno"]
    result = autotune.compare("compiler-flags", configs, problem={"points": 2000}, time=30)
    assert result.to_dict()["counts"] == {"ok": 2, "wrong": 1}
    assert "-ffast-math" not in result.export()


def test_the_hybrid_job_gives_the_reference_checksum_however_it_is_split(project):
    result = autotune.run("hybrid", problem={"items": 70_001}, trials=2, confirm=False)
    assert result.to_dict()["counts"] == {"ok": 2}


def test_the_astropulse_template_runs_once_its_files_are_there(project):
    project.autotune("init", "astropulse", ".")
    for name in ("first.wu", "second.wu", "AstroPulse_Kernels.cl"):
        project.write(name, "")
    project.script("echo 'single pulses: 3 repetitive pulses: 2' > stderr.txt", name="astropulse")
    result = autotune.run("astropulse.toml", trials=1)
    assert result.export() == (
        "-unroll 5 -ffa_block 1024 -ffa_block_fetch 512 -tune 1 64 2 1 -tune 2 64 1 1 "
        "-oclFFT_plan 64 8 256\n"
    )
    assert "<app_name>astropulse_v7</app_name>" in result.export(format="boinc")
