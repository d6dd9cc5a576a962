"""One small dataset, written in the forms that people in the field have, always reads back the same."""

import gzip
import json
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from scipy.io import savemat

import zsl_nb as zsl
from zsl_nb.core.spreadsheets import csv_bytes
from zsl_nb.data.classes import as_classes, as_new_classes
from zsl_nb.encoders.word_vectors import name_vectors
from zsl_nb.files import reading
from zsl_nb.files.class_files import read_class_files
from zsl_nb.files.samples import read_labelled

RNG = np.random.default_rng(0)
NAMES = [f"{colour} {bird}" for colour in ("sooty", "least") for bird in ("tern", "auk", "gull", "skua")]
A = pd.DataFrame(RNG.integers(1, 99, (8, 5)) / 64, pd.Index(NAMES, name="class"), [*"abcde"])
NUMBERS = RNG.permutation(np.repeat(np.arange(7), 3))
Y, CODES = np.array(NAMES)[NUMBERS], np.array([f"ZJL{7 * number + 3}" for number in range(8)])
X = pd.DataFrame(RNG.integers(-99, 99, (21, 4)) / 8, columns=[*"pqrs"])
FILES = [f"clip{number}.wav" for number in range(21)]
BARE = {"header": False, "index": False}


@pytest.fixture(autouse=True)
def clean_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A.to_csv("A.csv")
    X.assign(label=Y).to_csv("Xy.csv", index=False)
    np.save("X.npy", X), np.save("A.npy", A)
    lines("y.txt", Y), lines("names.txt", NAMES), lines("numbers.txt", NUMBERS + 1)
    lines("numbered.txt", [f"{number} {name}" for number, name in enumerate(NAMES, 1)][::-1])


def lines(file, items):
    Path(file).write_text("".join(f"{item}\n" for item in items), "utf-8")
    return file


def csv(file, table, **options):
    table.to_csv(file, **{"index": False} | options)
    return file


def saved(write, file, *content, **named):
    write(file, *content, **named)
    return file


def hdf5(file, **arrays):
    with h5py.File(file, "w") as opened:
        opened.update(arrays)


def folder(name, files, write):
    for file, content in files.items():
        (Path(name) / file).parent.mkdir(parents=True, exist_ok=True)
        write(Path(name) / file, content)
    return name


def assert_clean(data, names=NAMES):
    assert np.array_equal(data.X, X) and data.y.tolist() == np.array(names)[NUMBERS].tolist()
    assert np.array_equal(data.classes.loc[list(names)], A)


TABLE = A.reset_index()
CLASSES = {
    "name last": lambda: (csv("c.csv", TABLE[[*"abcde", "class"]].rename(columns={"class": "bird"})), None),
    "row numbers": lambda: (csv("c.csv", TABLE.assign(Lfd=[3, 1, 2, 4, 8, 7, 6, 5])), None),
    "other names": lambda: (csv("c.csv", TABLE.rename(columns={"class": "bird"}).assign(name=[*"stuvwxzq"])), None),
    "wavelengths": lambda: (csv("c.csv", TABLE.set_axis(["bird", 400, 410, 420, 430, 440], axis=1)), None),
    "as R writes it": lambda: (csv("c.txt", A, sep=" ", index=True, index_label=False), None),
    "bare matrix": lambda: (csv("c.csv", A, **BARE), "names.txt"),
    "header but no names": lambda: (csv("c.csv", A), "names.txt"),
    "savetxt": lambda: (saved(np.savetxt, "c.txt", A), "numbered.txt"),
    "numbered matrix": lambda: (
        csv("c.tsv", A.set_axis(range(1, 9))[::-1], sep="\t", header=False, index=True),
        "numbered.txt",
    ),
    "numbered by pandas": lambda: (csv("c.csv", A.reset_index(drop=True)[::-1], index=True), "numbered.txt"),
    "names in a table": lambda: ("A.npy", csv("n.csv", pd.DataFrame({"id": range(8), "name": NAMES})[::-1])),
    "names in an array": lambda: ("A.npy", saved(np.save, "n.npy", NAMES)),
    "names in JSON": lambda: ("A.npy", lines("n.json", [json.dumps(NAMES)])),
    "npz": lambda: (saved(np.savez, "c.npz", vecs=A, class_names=NAMES), None),
    "npz by name": lambda: (saved(np.savez, "c.npz", **dict(A.iterrows())), None),
    "mat in columns": lambda: (saved(savemat, "c.mat", {"att": A.T.to_numpy(), "old": np.eye(2)}), "names.txt"),
    "hdf5": lambda: (saved(hdf5, "c.h5", attributes=A, classes=np.array(NAMES, "S")), None),
    "safetensors": lambda: (
        saved(lambda f: save_file({"w": torch.tensor(A.to_numpy().copy()).bfloat16()}, f), "c.safetensors"),
        "names.txt",
    ),
    "JSON vectors": lambda: (lines("c.json", [json.dumps(A.T.to_dict("list"))]), None),
    "JSON traits": lambda: (lines("c.json", [A.to_json(orient="index")]), None),
    "JSON records": lambda: (lines("c.json", [TABLE.to_json(orient="records")]), None),
    "vector in a cell": lambda: (csv("c.csv", pd.DataFrame({"name": NAMES, "vector": A.to_numpy().tolist()})), None),
    "codes and a list": lambda: (
        csv("c.txt", A.set_axis(CODES), sep="\t", header=False, index=True),
        csv("n.txt", pd.DataFrame({0: CODES, 1: NAMES})[::-1], sep="\t", **BARE),
    ),
}


@pytest.mark.parametrize("form", CLASSES)
def test_every_form_of_classes(form):
    classes, names = CLASSES[form]()
    assert_clean(zsl.read_dataset("Xy.csv", classes, class_names=names))


def keyed(key, values, other=None, **options):
    labels = pd.DataFrame({other or key: values, "label": Y}).sample(frac=1, random_state=0)
    return csv("f.csv", X.assign(**{key: values})), csv("l.csv", labels, **options)


SAMPLES = {
    "spaces": lambda: (saved(np.savetxt, "f.txt", X), "y.txt"),
    "NumPy's header": lambda: (saved(np.savetxt, "f.txt", X, header="p q r s"), "y.txt"),
    "as R writes it": lambda: (csv("f.txt", X.assign(label=Y), sep=" ", index=True, index_label=False), None),
    "label first": lambda: (csv("f.data", X.set_axis(Y), header=False, index=True), None),
    "joined by stems": lambda: (
        csv("f.csv", X.assign(file=[f"day/{file}" for file in FILES])),
        csv("l.csv", pd.DataFrame({"file": [file[:-4] for file in FILES], "label": Y})[::-1]),
    ),
    "species": lambda: (csv("f.csv", X.assign(site=[*"abc"] * 7, species=Y)), None),
    "label and group": lambda: (csv("f.csv", X.assign(**{"class": [*"abc"] * 7, "label": Y})), None),
    "label and number": lambda: (csv("f.csv", X.assign(label=NUMBERS, class_name=Y, class_id=NUMBERS)), None),
    "headings against content": lambda: (
        csv("f.csv", X.set_axis(["index", "text", "file", "class"], axis=1).assign(label=Y)),
        None,
    ),
    "joined by file": lambda: keyed("file", FILES),
    "joined by other headings": lambda: keyed("file", FILES, "recording"),
    "joined with no header": lambda: keyed("file", FILES, header=False, sep=" "),
    "joined by id": lambda: keyed("id", range(1, 22)),
    "joined by any number": lambda: keyed("subject", range(100, 310, 10)),
    "joined to arrays": lambda: (saved(np.savez, "f.npz", X=X, files=FILES), keyed("file", FILES)[1]),
    "numbered labels": lambda: ("X.npy", lines("l.txt", [f"{row} {name}" for row, name in enumerate(Y, 1)][::-1])),
    "spelt as CUB does": lambda: (
        "X.npy",
        lines("l.txt", [f"{n:03}.{NAMES[n].title().replace(' ', '_')}" for n in NUMBERS]),
    ),
    "CamelCase": lambda: ("X.npy", lines("l.txt", [name.title().replace(" ", "") for name in Y])),
    "singleton axes": lambda: (saved(np.save, "f.npy", X.to_numpy()[:, :, None, None]), "y.txt"),
}


@pytest.mark.parametrize("form", SAMPLES)
def test_every_form_of_samples(form):
    samples, labels = SAMPLES[form]()
    assert_clean(zsl.read_dataset(samples, "A.csv", labels=labels))


NUMBERED = {
    "list": lambda: ("numbers.txt", "A.npy", "numbered.txt"),
    "list beside a named table": lambda: ("numbers.txt", "A.csv", "numbered.txt"),
    "list over row numbers": lambda: ("numbers.txt", csv("c.csv", TABLE[::-1].assign(Nr=range(1, 9))), "numbered.txt"),
    "id column": lambda: ("numbers.txt", csv("c.csv", TABLE.assign(id=range(1, 9))[::-1]), None),
    "any code": lambda: (lines("l.txt", NUMBERS * 5 + 70), csv("c.csv", TABLE.assign(taxon=range(70, 110, 5))), None),
    "under species": lambda: (csv("l.csv", pd.DataFrame({"file": FILES, "species": NUMBERS})), "A.npy", "names.txt"),
    "places from 0": lambda: (saved(np.save, "l.npy", NUMBERS), "A.npy", "names.txt"),
    "savetxt": lambda: (saved(np.savetxt, "l.txt", NUMBERS + 1), "A.npy", "numbered.txt"),
    "image and class number": lambda: (
        csv("l.txt", pd.Series(NUMBERS + 1, range(1, 22)), sep=" ", header=False, index=True),
        "A.npy",
        "numbered.txt",
    ),
}


@pytest.mark.parametrize("form", NUMBERED)
def test_labels_as_class_numbers(form):
    labels, classes, names = NUMBERED[form]()
    assert_clean(zsl.read_dataset("X.npy", classes, labels=labels, class_names=names))


def test_what_is_ambiguous_is_refused_with_what_would_settle_it():
    with pytest.raises(ValueError, match="need numbers before them"):  # 1 to 7 of 8 may count from 0 or from 1
        zsl.read_dataset("X.npy", "A.npy", labels="numbers.txt", class_names="names.txt")
    features, labels = keyed("file", FILES)
    with pytest.raises(ValueError, match="'file' lacks 'clip3.wav'"):
        read_labelled(features, csv(labels, pd.read_csv(labels).replace("clip3.wav", "other.wav")))
    with pytest.raises(ValueError, match="Call only one of them 'features'"):
        read_labelled(saved(np.savez, "f.npz", train=X, test=X), "y.txt")


def test_a_file_of_features_for_each_class_and_a_test_folder():
    parts = {
        f"{part}/{name}.npy": X[name == Y].to_numpy()[rows]
        for name in set(Y)
        for part, rows in (("train", slice(2)), ("test", slice(2, 3)))
    }
    del parts["train/least auk.npy"]
    data = zsl.read_dataset(folder("f", parts, np.save), "A.csv")
    assert [len(rows) for rows in vars(data.splits).values()] == [12, 6, 1, 0]
    assert np.array_equal(data.X[data.splits.test_unseen], X[Y == "least auk"][2:])
    with pytest.raises(ValueError, match="trained on"):
        zsl.score(zsl.ESZSL().fit(data.X, data.y, data.classes), data)
    assert "least auk" in zsl.ESZSL().fit(data).unseen_classes_
    tables = {f"{name}.csv": X[name == Y].iloc[:, :: 1 if "u" in name else -1] for name in set(Y)}
    data = zsl.read_dataset(folder("g", tables, csv), "A.csv")
    assert np.array_equal(data.features()[[*"pqrs"]], X.iloc[np.argsort(Y, kind="stable")])


def test_a_first_column_of_whole_numbers_is_an_attribute_where_a_list_has_the_names():
    table = A.assign(a=[40, 20, 60, 10, 90, 70, 30, 50])
    assert np.array_equal(read_class_files(csv("c.csv", table), "names.txt").attributes[0].loc[NAMES], table)


def test_a_numbered_list_of_names_as_short_as_units():
    assert read_class_files(lines("c.txt", ["1 ox", "2 emu", "3 cod"])).names == ["ox", "emu", "cod"]


def test_a_list_of_names_must_agree_with_a_table_that_has_its_own():
    with pytest.raises(ValueError, match="'sooty tern' .nearest: 'sooty term'"):
        read_class_files("A.csv", lines("n.txt", ["sooty term", *NAMES[1:]]))


def test_a_list_of_held_out_classes():
    for listed in (lines("out.txt", ["Least_Auk", "sooty+tern"]), [lines("out.txt", ["least auk", "sooty tern"])]):
        data = zsl.read_dataset("Xy.csv", "A.csv", hold_out=listed)
        assert set(data.y[data.splits.test_unseen]) == {"least auk", "sooty tern"}


def test_groups_and_columns_that_are_left_out():
    table = csv("f.csv", X.assign(label=Y, run=np.arange(21) // 2, part="train", hour=np.arange(21) % 5))
    data = zsl.read_dataset(table, "A.csv", groups="Run", ignore=["hour"])
    assert data.feature_names == [*"pqrs"] and data.groups.tolist() == list(np.arange(21) // 2)
    assert "groups 'run'; left out 'part', 'hour'" in data.encoders["notes"][0]
    assert len(zsl.label_files(zsl.ESZSL().fit(data), table)) == 21
    with pytest.raises(ValueError, match="no such column: 'rum' .nearest: 'run'"):
        zsl.read_dataset(table, "A.csv", groups="rum")


def test_several_sentences_a_class():
    sentences = {"auk": ["It dives for its food.", "It is black, and white."], "tern": ["It hovers over the sea."]}
    rows = pd.DataFrame([(name, text) for name in sentences for text in sentences[name]], columns=["class", "text"])
    forms = [sentences, lines("s.json", [json.dumps(sentences)]), csv("s.csv", rows)]
    forms.append(folder("s", {f"{name}.txt": texts for name, texts in sentences.items()}, lines))
    for described in map(read_class_files, forms):
        assert dict(zip(described.names, described.descriptions, strict=True)) == sentences
    assert read_class_files(csv("s.tsv", rows[1:], sep="\t", **BARE)).descriptions == [
        sentences["auk"][1:],
        sentences["tern"],
    ]


def test_word_vectors_read_the_name_beside_a_code():
    entries = [name.replace(" ", "_").encode() + b" " + row.to_numpy("<f4").tobytes() for name, row in A.iterrows()]
    Path("w.bin.gz").write_bytes(gzip.compress(b"8 5\n" + b"\n".join(entries)))
    classes = csv("c.txt", pd.DataFrame({0: CODES, 1: NAMES}), sep="\t", **BARE)
    data = zsl.read_dataset("X.npy", classes, labels=lines("l.txt", CODES[NUMBERS]), word_vectors="w.bin.gz")
    assert np.allclose(data.classes.loc[CODES], A.div(np.linalg.norm(A, axis=1), axis=0))
    words = Path(lines("w.txt", ["crane 1 0 0", "bird 0 1 0", "machine 0 0 1"]))
    assert np.allclose(
        name_vectors(["crane (bird)", "crane (machine)"], words), np.sqrt([[0.5, 0.5, 0], [0.5, 0, 0.5]])
    )


TRAITS = A.assign(
    a=A["a"].mask(A.index == "sooty auk"), diet=["fish", "krill", None, "Fish"] * 2, dives=["yes", "no"] * 4
)


@pytest.mark.filterwarnings("ignore:Gaps")
def test_traits_are_encoded_alike_from_a_file_and_from_python_and_for_added_classes():
    with pytest.warns(UserWarning, match="Gaps in the attributes of 'sooty auk'"):
        data = zsl.read_dataset("Xy.csv", csv("c.csv", TRAITS, index=True))
    assert data.classes.equals(zsl.Dataset(X, Y, TRAITS).classes)
    assert data.classes.loc["sooty gull", ["diet: fish", "diet: krill"]].tolist() == pytest.approx([2 / 3, 1 / 3])
    new = TRAITS.loc[["sooty auk"]].set_axis(["petrel"]).iloc[:, ::-1]
    for source in (data, zsl.Dataset(X, Y, TRAITS)):
        zsl.ESZSL().fit(source).save("m.zsl")
        from_file = zsl.add_described_classes(zsl.load_model("m.zsl"), csv("new.csv", new, index=True))
        for model in (from_file, zsl.load_model("m.zsl").add_classes(new)):
            assert model.class_embeddings_.loc["petrel"].equals(data.classes.loc["sooty auk"])
    with pytest.warns(UserWarning, match="'kril' .nearest: 'krill'"):
        assert as_new_classes(new.assign(diet="kril"), data.classes).filter(like="diet").sum(axis=None) == 0


@pytest.mark.filterwarnings("ignore:These columns")
def test_columns_of_a_data_frame_name_or_number_its_rows():
    numbered = A.set_axis(range(8))
    for table in (numbered.assign(**{"class": range(8)})[::-1].reset_index(drop=True), numbered.assign(Nr=range(1, 9))):
        assert zsl.Dataset(X, NUMBERS, table).classes.equals(as_classes(numbered))
    for table in (TABLE, A.assign(row=range(8)), TABLE.assign(id=range(1, 9)).set_index("id")):
        assert zsl.Dataset(X, Y, table).classes.equals(as_classes(A))
    with pytest.raises(ValueError, match="number the samples.*'Unnamed: 0'"):
        zsl.Dataset(pd.read_csv(csv("f.csv", X, index=True)), Y, A)


def test_added_classes_are_named_by_the_same_column():
    table = TABLE.rename(columns={"class": "name"}).assign(code=CODES)
    data = zsl.read_dataset("X.npy", csv("c.csv", table[:7]), labels=lines("l.txt", CODES[NUMBERS]))
    assert CODES[7] in zsl.add_described_classes(zsl.ESZSL().fit(data), csv("more.csv", table[7:])).unseen_classes_


def test_the_package_reads_what_it_writes():
    names = ["007", "=1+1", "'08", "MARCH1", "true", "1-2", "-x", "NA"]
    Path("c.csv").write_bytes(csv_bytes(A.set_axis(names).rename(columns={"a": "=a"}).reset_index(names="class")))
    data = zsl.read_dataset("X.npy", "c.csv", labels=saved(np.save, "l.npy", np.array(names)[NUMBERS]))
    assert_clean(data, names)
    table = zsl.label_files(zsl.ESZSL().fit(data), "X.npy")
    zsl.write_labels(table[::-1], "out.csv")
    assert zsl.read_dataset("X.npy", "c.csv", labels="out.csv").y.tolist() == table["label"].tolist()
    zsl.write_xlsa17(zsl.Dataset(X, Y, A), "xlsa")
    copy = zsl.read_dataset("xlsa/res101.mat", "xlsa/att_splits.mat")
    assert np.array_equal(copy.X, X) and np.array_equal(copy.y, Y)


def test_writers_replace_no_other_file():
    for write in (zsl.write_example, lambda name: zsl.write_xlsa17(zsl.Dataset(X, Y, A), name)):
        with pytest.raises(ValueError, match="A.csv"):
            write("A.csv")
    with pytest.raises(ValueError, match="both be written"):
        zsl.write_xlsa17(zsl.Dataset(X, Y, A), ".", features="att_splits")


def test_packed_text_and_other_files_are_kept_within_limits(monkeypatch):
    with h5py.File("f.h5", "w") as opened:
        opened.create_dataset("features", (2**20, 2**20), "f4", chunks=True)
    with h5py.File("link.h5", "w") as opened:
        opened["features"] = h5py.ExternalLink(saved(hdf5, "other.h5", X=X), "X")
    Path("f.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 10**5))
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 10**4)
    for file, cause in {"f.h5": "over the limit", "f.csv.gz": "over the limit", "link.h5": "no features"}.items():
        with pytest.raises(ValueError, match=cause):
            read_labelled(file, "y.txt")


def test_rows_beyond_the_first_hundred_are_read_as_carefully():
    body = ["label,a,b", *["7,1,0.5"] * 200]
    samples = read_labelled(lines("f.csv", [*body, "", "007,yes,50%"]))
    assert samples.labels["label"].iloc[-1] == "007" and samples.features[-1].tolist() == [1, 0.5]
    for row, cause in {"7,1,oops": "row 202, column 'b'", "7,1,0,5": "line 202", "7,1": "row 202"}.items():
        with pytest.raises(ValueError, match=cause):
            read_labelled(lines("f.csv", [*body, row]))


@seed(0)
@settings(max_examples=80, deadline=None, database=None)
@given(st.data())
def test_a_table_written_in_any_way_reads_back_equal(tmp_path_factory, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    rng, rows = np.random.default_rng(data.draw(st.integers(0, 999))), pick(6, 8)
    table = pd.DataFrame(rng.integers(1, 10**4, (rows, pick(2, 5))) / 100, NAMES[:rows]).add_prefix("trait_")
    if pick(False, True):
        table["diet"] = rng.permutation(["fish", "krill"] * (rows // 2))
    separator, headed = pick(",", ";", "\t", " ", "xlsx", "parquet"), pick(True, False)
    if pick(False, True):
        table.iloc[rng.integers(rows), 0] = np.nan
    written = table.reset_index(names=pick("class", "Name", "bird"))
    written.iloc[:, 0] = written.iloc[:, 0].map(pick(str, str.upper, lambda name: name.replace(" ", "_")))
    for heading, values in pick({}, {"code": CODES[:rows]}, {"Nr": range(1, rows + 1)}).items():
        written.insert(0, heading, values)
    written, base = written.sample(frac=1, random_state=rng), tmp_path_factory.getbasetemp()
    if separator == "parquet":
        written.to_parquet(file := base / "t.parquet", index=False)
    elif separator == "xlsx":
        written.to_excel(file := base / "t.xlsx", index=False, header=headed)
    else:
        style = {"decimal": pick(".", ",") if separator == ";" else ".", "na_rep": pick("NA", "?")}
        style |= {"lineterminator": pick("\n", "\r\n"), "encoding": pick("utf-8", "utf-8-sig"), "header": headed}
        csv(file := base / f"t.{pick('csv', 'txt', 'tsv.gz')}", written, sep=separator, **style)
    with warnings.catch_warnings(action="ignore"):
        described, expected = read_class_files(file, labels=NAMES[:3]), as_classes(table)
    assert np.allclose(described.attributes[0].loc[described.named(expected.index, "Unknown")], expected)
