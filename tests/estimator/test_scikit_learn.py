import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import zsl_nb as zsl


def pipeline():
    return Pipeline([("scale", StandardScaler()), ("model", zsl.CCA(folds=1))])


def test_pipeline(toy):
    (X, y, classes), rows = toy.training_data(), toy.splits.test_unseen
    fitted = pipeline().fit(X, y, model__classes=classes)
    right = fitted.predict(toy.X[rows]) == toy.y[rows]
    assert fitted.score(toy.X[rows], toy.y[rows]) == pytest.approx(right.mean()) and right.mean() > 0.8


def test_score_is_per_class(toy):
    model = zsl.CCA(folds=1).fit(*toy.training_data())
    X = toy.X[toy.y == toy.unseen_classes[0]][:10]
    assert model.score(X, [*model.predict(X[:9]), toy.seen_classes[0]]) == pytest.approx(0.5)


def test_the_splitter_holds_out_each_class_once(toy):
    splits = list(zsl.HoldOutClasses(3).split(toy.X, toy.y))
    assert all(not set(toy.y[train]) & set(toy.y[test]) for train, test in splits)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(toy.y)))


@pytest.mark.parametrize("routing", [False, True])
def test_searches(toy, routing):
    classes = {"classes" if routing else "model__classes": toy.classes}
    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_val_score(pipeline(), toy.X, toy.y, cv=zsl.HoldOutClasses(), params=classes, error_score="raise")
        search = GridSearchCV(pipeline(), {"model__dimension": [1, 16]}, cv=zsl.HoldOutClasses(3), error_score="raise")
        assert search.fit(toy.X, toy.y, **classes).best_params_ == {"model__dimension": 16}
    assert scores.mean() > 0.7
