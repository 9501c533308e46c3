import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

import autotune
from tests.report.studies import replay_study


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    tables = '[search]\nobjective = { maximize = "1 / time_s" }'
    return autotune.run(replay_study(tmp_path_factory.mktemp("optuna"), tables=tables))


@pytest.mark.parametrize("name", ["optuna.sqlite", "optuna.log"])
def test_optuna_finds_the_same_best_trial(result, name, tmp_path):
    storage = result.export(tmp_path / "new folder" / name, format="optuna")
    if name.endswith(".log"):
        storage = optuna.storages.JournalStorage(JournalFileBackend(storage))
    study = optuna.load_study(study_name="tiles", storage=storage)
    assert study.best_params == result.config
    assert study.best_value == pytest.approx(1000, rel=0.002)
    failed = study.get_trials(states=[optuna.trial.TrialState.FAIL])
    assert (
        sorted(trial.user_attrs["status"] for trial in failed) == ["build_failed"] + ["wrong"] * 6
    )
    assert len(study.trials) == 32


def test_a_storage_needs_a_new_file(result, tmp_path):
    with pytest.raises(autotune.AutotuneError, match="name a file"):
        result.export(format="optuna")
    (tmp_path / "notes.db").write_text("notes")
    with pytest.raises(autotune.AutotuneError, match="exists"):
        result.export(tmp_path / "notes.db", format="optuna")
    assert (tmp_path / "notes.db").read_text() == "notes"
