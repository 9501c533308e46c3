import autotune


def test_only_the_group_size_that_hides_the_bug_survives(init):
    study = init("wrong-answer")
    study.write_text(study.read_text().replace("UNROLL = [1, 4]", "UNROLL = [1]"))
    result = autotune.run(study, confirm=False, device="cpu", problem={"rows": 16})
    assert result.to_dict()["counts"] == {"ok": 1, "wrong": 3}
    assert result.config["WG"] == 256


def test_correcting_the_marked_line_mends_it(init, run_baseline):
    study = init("wrong-answer", WG=32)
    kernel = study.with_name("row_sums_with_bug.cl")
    kernel.write_text(kernel.read_text().replace("#define STRIDE 256", "#define STRIDE WG"))
    run_baseline(study, rows=16)
