"""From files to a saved model to labels, with tiny networks that are built on the spot."""

import argparse
import json
import shutil
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.cli.own_commands import add_commands
from zsl_nb.encoders import image_encoders
from zsl_nb.encoders.class_embeddings import embed_as_recorded
from zsl_nb.encoders.pretrained import find_pretrained
from zsl_nb.encoders.text_encoders import sentence_vectors
from zsl_nb.files.class_files import read_class_files
from zsl_nb.files.class_tables import Described
from zsl_nb.labelling.predictions import encode_files

ROOT = Path(__file__).parents[2]
EXAMPLE, SHARED = ROOT / "data" / "example", ROOT.parent / "shared"
IMAGES, CLASSES, NEW = EXAMPLE / "images", EXAMPLE / "classes.csv", sorted((EXAMPLE / "new").iterdir())
METHOD = ["--method", "kernelprototypes"]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    (tmp_path / "settings.ini").write_text("[zsl_nb]\ndata = cache\ndevice = cpu\n")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*words, fails=None):
        status = main([str(word) for word in words])
        out, errors = capsys.readouterr()
        assert status == (1 if fails else 0), errors
        assert not fails or (fails in errors and errors.count("\n") == 1), errors
        return out

    return run


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    import transformers as tf

    torch.manual_seed(0)
    folder, letters = tmp_path_factory.mktemp("networks"), [*string.ascii_lowercase, ":"]
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    vision, size = small | {"image_size": 24, "patch_size": 8}, {"height": 24, "width": 24}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    clip_pieces = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    text = small | {"vocab_size": len(clip_pieces), "bos_token_id": 0, "eos_token_id": 1}
    parts = {
        "resnet": [
            tf.ResNetModel(tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])),
            tf.ConvNextImageProcessorPil(size={"shortest_edge": 24}),
        ],
        "vit": [tf.ViTForImageClassification(tf.ViTConfig(**vision)), tf.ViTImageProcessorPil(size=size)],
        "bert": [
            tf.BertModel(tf.BertConfig(vocab_size=len(pieces), **small)),
            tf.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}),
        ],
        "clip": [
            tf.CLIPModel(tf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=12)),
            tf.CLIPImageProcessorPil(size={"shortest_edge": 24}, crop_size=size),
            tf.CLIPTokenizer(vocab={piece: index for index, piece in enumerate(clip_pieces)}, merges=[]),
        ],
    }
    for name, saved in parts.items():
        for part in saved:
            part.save_pretrained(folder / name)
    return folder


@pytest.fixture(scope="module")
def pixel_data():
    return zsl.read_dataset(IMAGES, CLASSES, backbone="pixels")


@pytest.fixture(scope="module")
def model_file(pixel_data, tmp_path_factory):
    zsl.KernelPrototypes().fit(pixel_data).save(file := tmp_path_factory.mktemp("model") / "model.zsl")
    return file


def test_the_shipped_example_is_what_write_example_writes(tmp_path):
    def content(folder):
        images = {file.relative_to(folder): Image.open(file).tobytes() for file in folder.rglob("*.png")}
        return images | {file.name: file.read_text("utf-8") for file in folder.glob("*.csv")}

    assert content(zsl.write_example(tmp_path / "example")) == content(EXAMPLE)


def test_the_commands_import_nothing_heavy():
    code = "import sys, zsl_nb.cli.own_commands; sys.exit(len({'numpy', 'pandas', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
    parser = argparse.ArgumentParser()
    add_commands(parser.add_subparsers())
    assert parser.parse_args(["fit", "images", "--out", "model.zsl"]).method == "auto"


def test_fit_add_classes_and_predict(run):
    out = run("fit", IMAGES, "--classes", CLASSES, "--backbone", "pixels", *METHOD, "--out", "a.zsl")
    assert "no better than chance" not in out and "classes.csv: names 'class'; attributes" in out
    run("add-classes", "a.zsl", "--classes", EXAMPLE / "more_classes.csv", "--out", "b.zsl")
    run("predict", "b.zsl", EXAMPLE / "new", "--unseen", "--csv", "labels.csv")
    table = pd.read_csv("labels.csv")
    assert table["file"].tolist() == [str(file) for file in NEW]
    assert np.mean(table["label"] == [file.stem[:-2] for file in NEW]) >= 0.6
    assert run("predict", "b.zsl", NEW[0], "--among", "RI", "--top", "5").split()[-3:-1] == ["ri", "1.000"]


@pytest.mark.parametrize(("names", "count"), [(["SOL", "nag", "on"], 3), ([], 5)])
def test_held_out_classes_are_not_trained_on(run, names, count):
    out = run("fit", IMAGES, "--classes", CLASSES, "--backbone=pixels", *METHOD, "--hold-out", *names, "--out=a.zsl")
    seen = zsl.load_model("a.zsl").seen_classes_
    assert f"among those {count}" in out and len(seen) == 25 - count and not {n.lower() for n in names} & set(seen)


def test_fit_says_when_the_descriptions_carry_nothing(run):
    names = [folder.name for folder in sorted(IMAGES.iterdir())]
    pd.DataFrame(np.random.default_rng(0).normal(size=(25, 20)), names).to_csv("noise.csv")
    assert "no better than chance" in run(
        "fit", IMAGES, "--classes=noise.csv", "--backbone=pixels", *METHOD, "--out=a.zsl"
    )


def test_the_order_and_spelling_of_rows_change_nothing(pixel_data):
    pd.read_csv(CLASSES)[::-1].to_csv("reversed.csv", sep=";", index=False)
    files = sorted(IMAGES.glob("*/*.png"))
    listed = {"file": [file.relative_to(IMAGES) for file in files], "label": [f.parent.name.upper() for f in files]}
    pd.DataFrame(listed).to_excel("labels.xlsx", index=False)
    other = zsl.read_dataset(IMAGES, "reversed.csv", labels="labels.xlsx", backbone="pixels")
    assert other.fingerprint() == pixel_data.fingerprint()


def test_bad_input_gives_one_line_and_loses_nothing(run, model_file):
    shutil.copy(CLASSES, "classes.csv")
    Path("typo.csv").write_text(CLASSES.read_text("utf-8").replace("\nsang,", "\nsangg,"), "utf-8")
    Path("cut.png").write_bytes(NEW[0].read_bytes()[:70])
    Path("cut.zsl").write_bytes(model_file.read_bytes()[:-9])
    np.save("narrow.npy", np.ones((2, 5)))
    fit = ["fit", IMAGES, *METHOD, "--backbone", "/no/such/folder", "--classes"]  # names are checked first
    run(*fit, "typo.csv", "--out", "a.zsl", fails="'sang' (nearest: 'sangg')")
    run(*fit, "classes.csv", "--hold-out", "gong", "--out", "a.zsl", fails="no samples to hold out: 'gong'")
    run(*fit, "classes.csv", "--out", "a.zsl", fails="no network in")
    run(*fit, "classes.csv", "--out", "classes.csv", fails="not an earlier output")
    run(*fit, "classes.csv", "--out", "classes.csv/a.zsl", fails="not a writable folder")
    run("predict", model_file, NEW[0], "--csv", "classes.csv", fails="not an earlier output")
    run("predict", model_file, NEW[0], "cut.png", "--csv", "labels.csv", fails="cut.png")
    run("predict", model_file, NEW[0], "--among", "gongg", fails="nearest: 'gong'")
    run("predict", model_file, "narrow.npy", fails="5 features")
    run("predict", "cut.zsl", NEW[0], fails="truncated")
    run("add-classes", model_file, "--classes", "classes.csv", "--out", "a.zsl", fails="already has")
    run("add-classes", model_file, "--describe", "ox", "a bovine", "--out", "a.zsl", fails="needs attributes")
    run("add-classes", model_file, "--classes", "classes.csv", "--out", model_file, fails="is an input")
    assert Path("classes.csv").read_bytes() == CLASSES.read_bytes()
    assert not Path("a.zsl").exists() and not Path("labels.csv").exists()


def test_features_are_matched_by_heading_and_names_stay_text(run):
    names = ["=1+1", "007", "zèbre", "7"]
    table = pd.DataFrame(np.eye(4), columns=["a", "b", "c", "d"]).assign(label=names)
    table.to_csv("table.csv", index=False)
    table[["c", "a", "d", "b"]].to_csv("reordered.csv", index=False)
    run("fit", "table.csv", "--classes", "table.csv", *METHOD, "--out", "a.zsl")
    run("predict", "a.zsl", "reordered.csv", "--csv", "labels.csv")
    assert pd.read_csv("labels.csv")["label"].tolist() == ["'=1+1", "'007", "zèbre", "7"]
    run("predict", "a.zsl", NEW[0], fails="fitted on ready features")


def test_fit_says_when_there_are_too_few_classes_for_an_estimate(run):
    Path("table.csv").write_text("label,a,b\nzebra,1,0\nlion,0,1\n")
    assert "No estimate" in run("fit", "table.csv", "--classes", "table.csv", *METHOD, "--out", "a.zsl")


def test_a_model_fitted_on_arrays_takes_classes_from_a_table():
    model = zsl.KernelPrototypes().fit(np.eye(3), [0, 1, 2], np.eye(3))
    Path("more.csv").write_text("class,2,1,0\n10,3,2,1\n")
    assert zsl.add_described_classes(model, "more.csv").class_embeddings_.loc[10].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("name", "width"), [("resnet", 16), ("vit", 16), ("clip", 12)])
def test_backbones_give_the_same_features_on_every_load(networks, name, width):
    first = zsl.ImageEncoder(networks / name, "float32")(NEW)
    shutil.rmtree("cache")
    second = zsl.ImageEncoder(networks / name, "float32")(NEW[::-1])[::-1]
    assert first.shape == (len(NEW), width) and first.std(axis=0).max() > 0 and np.allclose(first, second, atol=1e-5)


def test_the_cache_resumes_and_is_keyed_on_content_and_precision(networks, monkeypatch):
    opened = []

    def counting(file):
        opened.append(file)
        if len(opened) == 10:
            raise KeyboardInterrupt
        return Image.open(file).convert("RGB")

    monkeypatch.setattr(image_encoders, "open_image", counting)
    files, encoder = [Path(shutil.copy(file, ".")) for file in NEW], zsl.ImageEncoder(networks / "resnet", "float32")
    with pytest.raises(KeyboardInterrupt):
        encoder(files)
    exact = encoder(files)
    assert opened[10:] == files[8:]
    shutil.copy(files[1], files[0])
    assert np.array_equal(encoder(files[:1]), exact[1:2]) and len(opened) == 12
    rounded = zsl.ImageEncoder(networks / "resnet", "bfloat16")(files[1:])
    assert 0 < np.linalg.norm(rounded - exact[1:]) < 0.05 * np.linalg.norm(exact)


def test_a_model_finds_its_moved_backbone_and_refuses_another(networks, run):
    shutil.copytree(networks / "resnet", "here")
    run("fit", IMAGES, "--classes", CLASSES, "--backbone", "here", *METHOD, "--out", "a.zsl")
    before = run("predict", "a.zsl", *NEW)
    Path("here").rename("there")
    run("predict", "a.zsl", *NEW, fails="If it has moved")
    run("predict", "a.zsl", *NEW, "--backbone", networks / "vit", fails="differs from")
    assert run("predict", "a.zsl", *NEW, "--backbone", "there") == before


def test_a_backbone_folder_runs_no_code_and_needs_all_its_weights(networks):
    folder = Path(shutil.copytree(networks / "resnet", "net"))
    weights = load_file(folder / "model.safetensors")
    save_file({key: value.clone() for key, value in weights.items() if "embedder" not in key}, "part.safetensors")
    Path("part.safetensors").replace(folder / "model.safetensors")
    with pytest.raises(ValueError, match="lacks 5 weights"):
        zsl.ImageEncoder(folder)(NEW)
    (folder / "own.py").write_text(f"open({str(Path('ran').resolve())!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(ValueError, match="custom code"):
        zsl.ImageEncoder(folder)(NEW)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["bert", "clip"])
def test_a_class_added_from_a_description_equals_one_given_at_the_start(networks, run, name):
    rows = [f"{folder.name},looks like {folder.name[::-1]}" for folder in sorted(IMAGES.iterdir())]
    Path("some.csv").write_text("\n".join(["class,description", *rows]))
    Path("all.csv").write_text("\n".join(["class,description", "gong,a round one", *rows]))
    for part in ("some", "all"):
        encoders = ["--backbone", "pixels", "--text-encoder", networks / name]
        run("fit", IMAGES, "--classes", f"{part}.csv", *encoders, *METHOD, "--out", f"{part}.zsl")
    run("add-classes", "some.zsl", "--describe", "gong", "a round one", "--out", "grown.zsl")
    grown, whole = (zsl.load_model(file).class_embeddings_ for file in ("grown.zsl", "all.zsl"))
    assert grown.equals(whole) and not whole.duplicated().any()
    assert run("predict", "grown.zsl", *NEW) == run("predict", "all.zsl", *NEW)


def test_combined_kinds_weigh_the_same(networks):
    names = pd.read_csv(CLASSES)["class"]
    Path("words.txt").write_text("".join(f"{name} {number} 90\n" for number, name in enumerate([*names, "haen"])))
    data = zsl.read_dataset(
        IMAGES, CLASSES, backbone="pixels", text_encoder=networks / "bert", word_vectors="words.txt"
    )
    blocks = np.split(data.classes.to_numpy(), [-18, -2], axis=1)
    assert np.allclose([np.square(block).sum(axis=1).mean() for block in blocks], 1)
    model = zsl.add_described_classes(zsl.KernelPrototypes().fit(data), EXAMPLE / "more_classes.csv")
    assert np.isclose(np.square(model.class_embeddings_.loc["haen"]).sum(), 3)


def test_text_encoders_refuse_what_they_cannot_do(networks):
    with pytest.raises(ValueError, match="resnet"):
        sentence_vectors(["zebra"], find_pretrained(networks / "resnet"))
    with pytest.warns(UserWarning, match="only the first 77 tokens"):
        sentence_vectors(["zebra " * 30], find_pretrained(networks / "clip"))
    with pytest.raises(ValueError, match="bert"):
        zsl.ImageEncoder(networks / "bert")(NEW)


@pytest.mark.realdata
def test_flowers(run, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)  # for its feature cache
    photos, model = SHARED / "flower_images", tmp_path / "flowers.zsl"
    held_out = np.random.default_rng(0).permutation(sorted(path.name for path in photos.iterdir()))[:10]
    fit = ["fit", photos, *METHOD, "--hold-out", *held_out, "--out", model]
    assert "no better than chance" not in run(*fit)
    assert "no better than chance" not in run(*fit, "--classes", SHARED / "flower_classes.csv")
    for among, least in ((held_out, 0.5), (None, 0.35)):
        table = zsl.label_files(zsl.load_model(model), [photos / name for name in held_out], among=among)
        assert np.mean(table["label"] == [Path(file).parent.name for file in table["file"]]) >= least


@pytest.mark.realdata
@pytest.mark.parametrize(("backbone", "width"), [("resnet50", 2048), ("dinov2", 384)])
def test_real_backbones_put_a_photo_nearest_its_own_kind(backbone, width):
    kinds = [sorted((SHARED / "flower_images" / name).iterdir())[:2] for name in ("oxeye daisy", "grape hyacinth")]
    features = zsl.ImageEncoder(backbone)([file for files in kinds for file in files])
    assert features.shape == (4, width) and (np.corrcoef(features) - np.eye(4)).argmax(1).tolist() == [1, 0, 3, 2]


@pytest.mark.realdata
def test_awa_as_it_ships():
    folder = SHARED / "benchmarks" / "AWA1"
    (table,) = read_class_files(folder / "predicate-matrix-binary.txt").attributes
    assert table.shape == (50, 85) and table.loc[["zebra", "lion"], "stripes"].tolist() == [1, 0]


@pytest.fixture
def requests():
    words = ["billing", "delivery", "account", "RepairShop"]
    table = pd.DataFrame(
        [(f"{word} is what, {n} of us ask", word) for word in words for n in "abc"], columns=["text", "label"]
    )
    table.assign(part="train").to_csv("requests.csv.gz", index=False)
    Path("names.txt").write_text("\n".join([*words, "002.Lost_Card"]))
    return table


@pytest.mark.parametrize("name", ["bert", "clip"])
def test_texts_go_through_fit_and_predict(networks, run, requests, name):
    out = run(
        "fit", "requests.csv.gz", "--classes=names.txt", "--text-encoder", networks / name, *METHOD, "--out=a.zsl"
    )
    assert "labels 'label'; text 'text'; left out 'part'" in out
    model, source = zsl.load_model("a.zsl"), find_pretrained(networks / name)
    assert model.encoders_["shared_columns"] == [0, model.class_embeddings_.shape[1]]
    assert np.allclose(model.class_embeddings_.loc["002.Lost_Card"], sentence_vectors(["Lost Card"], source), atol=1e-6)
    Path("new.txt").write_text("\n".join(requests["text"]))
    for file in ("requests.csv.gz", "new.txt"):
        _, features, texts = encode_files(model, file)
        assert texts == requests["text"].tolist() and np.allclose(features, sentence_vectors(texts, source))
    run("predict", "a.zsl", "new.txt", "--csv", "labels.csv")
    assert pd.read_csv("labels.csv")["label"].tolist() == model.predict(features).tolist()
    assert np.allclose(zsl.read_dataset("labels.csv", "names.txt", text_encoder=networks / name).X, features)
    run("predict", "a.zsl", NEW[0], fails="fitted on texts")


def test_one_network_reads_photos_and_captions(networks):
    source, names = find_pretrained(networks / "clip"), pd.read_csv(CLASSES)["class"]
    Path("sentences.json").write_text(json.dumps({name: ["It is round.", "It is small."] for name in names}))
    data = zsl.read_dataset(IMAGES, [CLASSES, "sentences.json"], backbone=networks / "clip")
    start, stop = data.encoders["shared_columns"]
    block = data.classes.loc["sol"].to_numpy()[start:stop]
    captions = [f"a photo of a sol.{rest}" for rest in ("", " It is round.", " It is small.")]
    mean = sentence_vectors(captions, source).mean(axis=0)
    assert start == pd.read_csv(CLASSES).shape[1] - 1 and np.allclose(block, mean / np.linalg.norm(mean), atol=1e-5)
    assert zsl.read_dataset(IMAGES, text_encoder=networks / "clip").encoders["shared_columns"] == [0, 12]
    assert "shared_columns" not in zsl.read_dataset(IMAGES, backbone="pixels", text_encoder=networks / "clip").encoders


def test_a_dataset_of_names_alone(networks, requests):
    for kind, name, width in (("images", "clip", 12), ("texts", "bert", 16)):
        data = zsl.read_dataset(None, "names.txt", text_encoder=networks / name, texts=kind == "texts")
        assert data.X.shape == (0, width) and data.encoders["shared_columns"] == [0, width] and kind in data.encoders
        assert len(data.unseen_classes) == 5
    with pytest.raises(ValueError, match="one network must read both"):
        zsl.read_dataset(None, "names.txt", text_encoder=networks / "bert", backbone="pixels")


def test_a_record_without_a_wording_reads_names_as_they_are_spelt(networks):
    source = find_pretrained(networks / "clip")
    record = {"attributes": [], "text": source.record | {"descriptions": False}}
    added = embed_as_recorded(Described(["001.Snow_Leopard"]), record)
    assert np.allclose(added, sentence_vectors(["001.Snow Leopard"], source))
