"""The explorers without a browser: every control, odd labels and odd datasets."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zsl_nb as zsl
from zsl_nb.components.transfer.operator import make_transfer
from zsl_nb.estimator.preparation import embed
from zsl_nb.explore.markup import thumbnails
from zsl_nb.explore.saved_report import saved_report
from zsl_nb.figures.classes import EDGES, class_edges, class_space
from zsl_nb.figures.confusion import ORDERS, class_order, confusion_figure
from zsl_nb.figures.placement import class_layout
from zsl_nb.figures.tradeoff import tradeoff_figure
from zsl_nb.runs.records import record_run

LABELS = {"integers": list(range(12)), "markup": [f"<i>${number}$ & co" for number in range(12)]}


def toy(labels, sampled=None, **options):
    rng = np.random.default_rng(0)
    classes = pd.DataFrame(rng.random((len(labels), 5)), labels, [f"<i>attribute {number}" for number in range(5)])
    codes = np.repeat(np.arange(sampled or len(labels)), 20)
    X = classes.to_numpy()[codes] @ rng.normal(size=(5, 16)) + rng.normal(0, 0.6, (len(codes), 16))
    return zsl.Dataset(X, np.array(labels)[codes], classes, **{"hold_out": labels[:3]} | options)


def fit(data, ridge=0.1):
    return zsl.evaluate(zsl.KernelPrototypes(shrinkage=1, width=2, ridge=ridge, folds=1), data, progress=False)


def shown(explorer):
    "All that goes to the page, after checking that no callback failed and that no name became markup."
    assert explorer.error.value == ""
    page = explorer.details.value + str(explorer.plot.figure.to_dict())
    assert "<i>" not in page and "$" not in page
    return page


@pytest.fixture(params=LABELS)
def report(request):
    return fit(toy(LABELS[request.param]))


def test_graph_with_every_kind_of_edge(report):
    explorer, data = zsl.explore.graph(report), report.data
    kinds = explorer.edges.options.values()
    points = [(trace.x.tolist(), trace.y.tolist()) for trace in explorer.plot.figure.data[:2]]
    for label, kind in itertools.product((data.unseen_classes[0], data.seen_classes[0]), kinds):
        explorer.select(label)
        explorer.edges.value, explorer.neighbours.value = kind, len(kind)
        assert f"Accuracy {report.per_class().loc[label]:.0f}%" in shown(explorer)
    assert [(trace.x.tolist(), trace.y.tolist()) for trace in explorer.plot.figure.data[:2]] == points


@pytest.mark.parametrize("form", ["ridge", "markov", "kernel"])
def test_edges_from_descriptions_are_the_papers_operators(report, form):
    model, edges = report.model, class_edges(class_space(report), form, 3)
    seen, unseen = embed(model).tensor_split([model.seen_count_])
    operator = pd.DataFrame(make_transfer(seen, unseen, form, 3).operator, model.seen_classes_, model.unseen_classes_)
    assert set(edges.target) == set(model.unseen_classes_)
    expected = [operator.loc[source, target] for source, target in zip(edges.source, edges.target, strict=True)]
    np.testing.assert_allclose(edges.weight, expected, atol=1e-4)


@pytest.mark.parametrize("method", [zsl.KernelPrototypes(shrinkage=1, width=64, ridge=3, folds=1), zsl.Auto(folds=1)])
def test_the_graph_opens_on_the_weights_that_make_the_models_prototypes(method):
    model = method.fit(*toy(LABELS["integers"]).training_data(), progress=False)
    explorer = zsl.explore.graph(model)
    explorer.neighbours.value = 15
    explorer.select(model.unseen_classes_[0])
    owner = getattr(model, "members_", {}).get(explorer.edges.value, model)
    regression, (seen, unseen) = owner.prototypes_.regression, embed(model).tensor_split([model.seen_count_])
    means = regression(seen) + regression.coefficients * owner.settings_.ridge / regression.width
    weights = explorer.weights[explorer.edges.value].matrix
    np.testing.assert_allclose(weights.T @ means, regression(unseen), atol=0.01)
    lender = model.seen_classes_[weights[:, 0].argmax()]
    assert f"<td>{lender}</td><td class='number'>{weights[:, 0].max():+.2f}" in shown(explorer).split("Borrows")[1]


@pytest.mark.parametrize("settings", [{"transfer": "markov", "neighbours": 3}, {"neighbours": "all"}])
def test_the_graph_of_tfgnscs_is_the_one_that_it_trained_with(settings):
    model = zsl.TFGNSCS(steps=2, gamma=0.1, eta=0, calibrate=False, **settings)
    explorer = zsl.explore.graph(model.fit(*toy(LABELS["integers"]).training_data(), progress=False))
    kinds = list(explorer.edges.options.values())
    for kind, matrix in zip(kinds, (model.transfer_.operator, model.graph_.W_su), strict=False):
        edges = explorer.edges_of(explorer.space, kind, 1).drop_duplicates("target").set_index("target")
        assert edges.source[model.unseen_classes_].tolist() == model.seen_classes_[matrix.argmax(0)].tolist()


def test_a_stored_anchored_generator_shows_its_anchors_weights():
    model = zsl.load_model(Path(__file__).parents[1] / "fixtures/format_1/tfgnscs.zsl")
    assert zsl.explore.graph(model).edges.value == "prototypes"


def test_transductive_reports_say_so_everywhere(report, tmp_path):
    run = record_run(report.model.clone(), report.data, tmp_path, progress=False, transductive=True)
    adapted = zsl.evaluate(report.model.clone(), report.data, transductive=True, progress=False)
    explorers = [make(adapted) for make in (zsl.explore.graph, zsl.explore.tradeoff)]
    explorers += [zsl.explore.confusion(report, adapted), zsl.explore.confusion(saved_report(run["folder"]))]
    explorers[0].select(report.data.unseen_classes[0])
    assert all("transductive" in shown(explorer) for explorer in explorers)
    assert "transductive" in tradeoff_figure({"mine": adapted}).data[0].name
    assert "transductive" in zsl.explore.runs(tmp_path).table.channel.content


def test_edges_that_are_not_the_models_say_so(report):
    data, label = report.data, report.data.unseen_classes[0]
    sources = {"has no weights": zsl.ESZSL(folds=1).fit(*data.training_data()), "descriptions alone": data}
    for words, source in (sources | {"does not use": report}).items():
        explorer = zsl.explore.graph(source)
        explorer.select(label)
        for kind in EDGES.keys() & explorer.edges.options.values():
            explorer.edges.value = kind
            assert words in explorer.whose.value and "Borrows" not in shown(explorer)


def test_nearest_classes_are_those_that_the_model_sees():
    data = toy(LABELS["integers"])
    data = data.replace(classes=data.classes * [1, 1, 1, 30, 1] + [0, 0, 0, 0, 2000])
    report = zsl.evaluate(zsl.ESZSL(attribute_scaling="range", folds=1), data, progress=False)
    np.testing.assert_allclose(zsl.explore.graph(report).space.embeddings, embed(report.model, data.classes))


def test_graph_of_another_embedding(report):
    other = pd.DataFrame(np.random.default_rng(1).random((12, 7)), report.data.classes.index)
    explorer = zsl.explore.graph(report.data, embeddings={"words": other[::-1]})
    explorer.plot.receive(click=0)
    pages = set()
    for explorer.embedding.value in ("as given", "words", "mean features"):
        pages.add(shown(explorer))
    assert len(pages) == 3 and "Accuracy" not in explorer.details.value
    with pytest.raises(ValueError, match="'words' lacks classes"):
        zsl.explore.graph(report.model, embeddings={"words": other[1:]})


def test_a_click_on_the_selected_class_clears_it(report):
    explorer = zsl.explore.graph(report.model)
    explorer.plot.receive(click=0)
    assert explorer.selection.label == report.data.class_names[0]
    explorer.plot.receive(click=0)
    assert "Click a class" in shown(explorer)


@pytest.mark.parametrize(("task", "order"), list(itertools.product([False, True], ORDERS)))
def test_a_cell_leads_to_its_own_samples(report, task, order):
    explorer, graph = zsl.explore.confusion(report, report.at(1)), zsl.explore.graph(report)
    explorer.task.value, explorer.order.value, explorer.rates.value = task, order, False
    targets, labels = explorer.plot.figure.data[-2], class_order(report, order, task)
    index = np.argmax(targets.x != targets.y)
    label, predicted = labels[targets.y[index]], labels[targets.x[index]]
    explorer.plot.receive(click=int(targets.customdata[index]))
    assert f": {report.confusion(task).loc[label, predicted]} of" in shown(explorer)
    assert (graph.selection.label, graph.selection.other) == (label, predicted) and "against" in shown(graph)
    explorer.difference.value = True
    assert "minus" in shown(explorer)


def test_a_report_minus_itself_is_blank(report):
    assert len(confusion_figure(report, report, difference=True).data[-1].x) == 0


def test_reports_of_other_splits_are_refused(report):
    with pytest.raises(ValueError, match="cannot be compared"):
        zsl.explore.confusion(report, fit(report.data.resplit(seed=5)))


def test_exploring_changes_no_model(report):
    before, explorer = pickle.dumps(report.model), zsl.explore.tradeoff(report)
    explorer.offset.value = explorer.offset.max
    explorer.plot.receive(click=1, zoom=[[0, 5], [5, 0]])
    assert "taken for" in shown(explorer) and "at this offset" in explorer.readout.value
    assert pickle.dumps(report.model) == before and report.offset == 0


def test_curves_of_several_reports(report):
    figure = tradeoff_figure({"<i>a": report, "b": fit(report.data, ridge=10)})
    assert [trace.name.split(" (")[0] for trace in figure.data if trace.mode == "lines"] == ["&lt;i&gt;a", "b"]


@pytest.mark.parametrize("labels", LABELS)
def test_an_edit_moves_only_the_edited_samples(labels):
    data = toy(LABELS[labels])
    model = zsl.TFGNSCS(steps=3, calibrate=False).fit(*data.training_data(), progress=False)
    before, classes, explorer = pickle.dumps(model), data.classes.copy(), zsl.explore.features(model, data)

    def points():
        assert shown(explorer)
        return {trace.name: trace.x.tolist() for trace in explorer.plot.figure.data if trace.hovertext}

    original = points()
    explorer.attribute.value = 2
    assert points() == original
    explorer.amount.value = 0
    edited = points()
    assert edited.pop("edited") not in original.values() and edited == original
    explorer.reset.click()
    assert points() == original and pickle.dumps(model) == before and data.classes.equals(classes)


@pytest.mark.parametrize("method", ["cca", "dcca", "tfgnscs"])
def test_classes_without_samples(method):
    data = toy(LABELS["integers"], sampled=7)
    settings = {"steps": 3} if method == "tfgnscs" else {}
    report = zsl.evaluate(zsl.make_method(method, calibrate=False, folds=1, **settings), data, progress=False)
    explorers = [make(report) for make in (zsl.explore.graph, zsl.explore.confusion, zsl.explore.features)]
    explorers[1].order.value = "accuracy"
    for label in range(7, 12):
        explorers[0].select(label)
        assert all(f"<h3>{label}</h3>" in shown(explorer) for explorer in explorers)


def test_graph_without_unseen_classes():
    data = toy(LABELS["integers"])
    model = zsl.KernelPrototypes(shrinkage=1, width=2, ridge=0.1, folds=1).fit(data.X, data.y, data.classes)
    explorer = zsl.explore.graph(model)
    explorer.select(0)
    for kind in explorer.edges.options.values():
        explorer.edges.value = kind
        assert ("No edge" in shown(explorer)) == (kind != "W_ss")


@pytest.mark.parametrize("similarity", [np.eye(2), np.eye(3), np.ones((2, 2)), np.ones((9, 9))])
def test_layout_parts_few_or_identical_classes(similarity):
    points = class_layout(similarity)
    assert np.isfinite(points).all() and len(np.unique(points.round(2), axis=0)) == len(points)


def test_thumbnails_of_present_missing_and_damaged_files(tmp_path):
    Image.new("RGB", (900, 600), "red").save(tmp_path / '"quoted".jpg')
    (tmp_path / "damaged.jpg").write_text("no picture")
    files = [str(tmp_path / name) for name in ('"quoted".jpg', "<i>missing.jpg", "damaged.jpg")]
    markup = thumbnails(toy(LABELS["integers"], images=files * 80), [0, 1, 2])
    assert markup.count("<img") == 1 and len(markup) < 2000 and "&quot;quoted&quot;" in markup
    assert "&lt;i&gt;missing.jpg" in markup and "damaged.jpg) (cannot be read)" in markup


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda report: zsl.explore.graph(zsl.KernelPrototypes()), "fitted"),
        (lambda report: zsl.explore.graph(report).select("unicorn"), "no such class"),
        (lambda report: zsl.explore.confusion(report.data), "Give a report"),
        (lambda report: zsl.explore.tradeoff(report.model), "Give a report"),
        (lambda report: zsl.explore.features(report), "no generator and no shared space"),
        (lambda report: zsl.explore.training(report), "no history"),
        (lambda report: zsl.explore.training(report.data, report.model), "Give an estimator"),
        (lambda report: confusion_figure(report, order="size"), "order must be"),
        (lambda report: confusion_figure(report, difference=True), "second report"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fit(toy(LABELS["integers"])))
