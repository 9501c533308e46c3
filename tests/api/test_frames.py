import autotune
from tests.report.studies import replay_study


def test_trials_keep_their_types_beside_rejections(tmp_path):
    result = autotune.run(replay_study(tmp_path, tables='[metrics]\n"GB/s" = "0.004 / time_s"'))
    trials = result.trials()
    assert trials["trial"].tolist() == list(range(1, 33))
    assert trials["status"].value_counts().to_dict() == {"ok": 25, "wrong": 6, "build_failed": 1}
    assert trials["WG"].dtype == "int64"
    assert trials["time_s"].isna().tolist() == (trials["status"] != "ok").tolist()
    best = trials.loc[trials["GB/s"].idxmax()]
    assert best[["WG", "TILE", "MODE"]].to_dict() == result.config

    samples = result.samples()
    race = samples[(samples["stage"] == "confirm") & (samples["trial"] == best["trial"])]
    assert race["round"].dtype == "Int64"
    assert race["round"].nunique() == result.to_dict()["best"]["rounds"]
    assert race["time_s"].between(0.999e-3, 1.002e-3).all()
    assert set(race["WG"]) == {64}


def test_names_that_clash_with_columns_get_a_prefix(tmp_path):
    parameters = {"status": [1, 2], "param_status": [1, 1.5], "stage": [True, False]}
    study = replay_study(tmp_path, parameters, lambda **_: 1.0, '[metrics]\nreason = "2 * status"')
    result = autotune.run(study, confirm=False)
    trials = result.trials()
    assert set(trials["status"]) == {"ok"}
    assert (trials["metric_reason"] == 2 * trials["param_param_status"]).all()
    assert {type(value) for value in trials["param_status"]} == {int, float}
    assert trials["stage"].dtype == result.samples()["param_stage"].dtype == bool


def test_a_study_in_which_nothing_passed_still_has_numeric_times(tmp_path):
    study = replay_study(tmp_path, {"x": [1, 2]}, lambda x: autotune.Status.WRONG)
    result = autotune.run(study)
    assert result.config is None
    assert result.trials()["time_s"].dtype == "float64"
    assert result.samples().empty
    assert result.samples()["time_s"].dtype == "float64"
