"""What `tune` searches when it is given no grid."""

import pytest

import zsl_nb as zsl

SMALL = {"width": 16, "dimension": 8, "epochs": 1, "folds": 1, "device": "cpu"}


@pytest.mark.filterwarnings("error:.*nothing to search")
def test_dcca_searches_around_what_a_fit_chooses(toy):
    model, searched = zsl.DCCA(power=1.0, **SMALL), ["feature_noise", "class_noise"]
    trials = zsl.tune(model, toy).trials
    assert trials[searched].nunique().between(2, 3).all() and "power" not in trials
    assert (trials[["r1", "r2"]] == 0.01).all(axis=None)
    chosen = vars(model.fit(*toy.training_data()).settings_)
    assert {name: chosen[name] for name in searched} in trials[searched].to_dict("records")


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"feature_noise": 0.1, "class_noise": 0.1, "power": 0.0}])
def test_dcca_otherwise_searches_its_regularisers(settings, toy):
    assert zsl.tune(zsl.DCCA(r2=0.1, **SMALL | settings), toy).trials["r1"].nunique() == 7


@pytest.mark.parametrize("name", ["Auto", "TFVAEGAN"])
def test_a_method_with_nothing_to_search_says_so(name, quick, toy):
    with pytest.warns(UserWarning, match=f"nothing to search in this {name}.*Give a grid"):
        tuning = zsl.tune(quick(name), toy)
    assert len(tuning.trials) == 1 and type(tuning.best).__name__ == name


@pytest.mark.filterwarnings("error:.*nothing to search")
def test_stopping_points_are_a_search(quick, toy):
    assert len(zsl.tune(quick("VCL", epochs="auto"), toy).trials) > 1
