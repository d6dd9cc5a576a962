"""Users' tables, arrays and images: as people save them, damaged, and beyond the limits."""

import csv
import struct
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pandas as pd
import pillow_heif
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy.io import savemat

import zsl_nb as zsl
from zsl_nb.data.names import name_key
from zsl_nb.encoders.word_vectors import name_vectors
from zsl_nb.explore.markup import photo
from zsl_nb.files import arrays, reading, sheets, tables
from zsl_nb.files.class_files import read_class_files
from zsl_nb.files.images import find_images, images_by_class, open_image
from zsl_nb.files.sample_tables import Expected
from zsl_nb.files.samples import read_labelled, read_unlabelled

ANIMALS = {"zebra": [1, 0.5], "snow leopard": [0, 1.25]}
X, Y = np.arange(12, dtype=np.float32).reshape(4, 3) / 4, ["zebra", "öx", "zebra", "snow leopard"]


def write(file, text):
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return file


def labelled(*paths):
    samples = read_labelled(*paths)
    return samples, next(iter(samples.labels.values())).tolist()


def attributes(file):
    (table,) = read_class_files(file).attributes
    return {name_key(name): row.tolist() for name, row in table.iterrows()}


@pytest.mark.parametrize(
    "text",
    [
        "class,stripes,size\nzebra,1,0.5\nsnow leopard,0,1.25",
        "\ufeffclass;stripes;size\r\nzebra;1;0,5\r\nsnow leopard;0;1,250\r\n",
        "sep=;\nclass;stripes;size\nzebra;1;0,5\nsnow leopard;0;1,25\n",
        'class,stripes,size\nzebra,1,"0,5"\nsnow leopard,0,"1,25"\n',
        "Animals, 2024\n\nCLASS\tStripes\tSize\n\n Zebra \tYES\t50%\n\t\t\nSnow_Leopard\tno\t 1.25\n",
        ",,,,\n,Animals,,,\n,species,stripes,size,\n,zebra,TRUE,.5,\n,snow leopard,FALSE,125e-2,\n",
        ",stripes,size\nzebra,1,0.5\nsnow leopard,0,1.25\n",
        ",stripes,name,size,Notes\n0,1,zebra,0.5,checked\n1,0,snow leopard,1.25,\n",
        "zebra,1,0.5\nsnow leopard,0,1.25\n",
        "zebra 1 0.5\nsnow leopard 0 1.25\n",
        "  zebra   yes  0.5 \n snow_leopard  no  1.25 \n",
        "class stripes size\nzebra 1 0.5\nsnow_leopard 0 1.25\n",
        "# species stripes size\nzebra 1 0.5\nsnow_leopard 0 1.25\n",
        "2\tsnow leopard\t0\t1.25\n1\tzebra\t1\t0.5\n",
        "No,label,class,text,index\n1,8,zebra,1,0.5\n2,9,snow leopard,0,1.25\n",
        "class,stripes,size\nzebra,x,0.5\nsnow leopard,,1.25\n",
        "class,0,1\nzebra,1,0.5\nsnow leopard,0,1.25\n",
    ],
)
@pytest.mark.filterwarnings("ignore:Gaps")
@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text, suffix):
    assert attributes(write(tmp_path / f"animals{suffix}", text)) == ANIMALS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("class,a\n", "no rows below its header"),
        ("0.5,1\n1,0\n", "no class names"),
        ("class,a,b\n\nzebra,1,about 3\nox,1,2\n", "row 3, column 'b': 'about 3'"),
        ("class,a\nzebra,12 kg\nox,12 kg\nemu,3 kg\n", "Put units in the heading"),
        ("class,a,b\nzebra,1,2\nlion,,NA\n", "no attribute filled in: 'lion'"),
        ("class,a,b\nzebra,1,0,5\nlion,1,2\nox,1,3\n", "row 2 has a value under no heading"),
        ("class;a\nzebra;1.250\nlion;3\n", "'1.250' is ambiguous"),
        ('class,a\nzebra,"1,250"\nlion,0.5\n', "'1,250' is ambiguous"),
        ("class,a\nzebra,1\nZebra ,2\n", "Duplicate class names"),
        ("class,a,A\nzebra,1,2\n", "duplicate headings"),
        ("class,a\nzebra,1\nTotal,1\n", "row 3 is a row of totals"),
        ("class,a\nzèbre,1\n".encode("cp1252"), "not UTF-8"),
        ("class,a\nzebra,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_class_files(write(tmp_path / "animals.csv", text))


NAMES = st.text('abcé한07 ,;"=', min_size=1, max_size=6).map(str.strip).filter(bool) | st.sampled_from(["NA", "null"])
ROWS = st.lists(st.integers(-(10**6), 10**6).map(lambda number: number / 100), min_size=3, max_size=3)


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, ROWS), min_size=1, max_size=5, unique_by=lambda row: name_key(row[0])), st.data())
def test_any_table_survives_any_way_of_saving_it(tmp_path_factory, rows, data):
    separator, mark, encoding = map(data.draw, map(st.sampled_from, [",;\t", ".,", ["utf-8", "utf-8-sig"]]))
    above = data.draw(st.lists(st.sampled_from([[], ["Title"], ["Title", "", "", ""]]), max_size=2))
    body = [[name, *(f" {value:.2f}".replace(".", mark) for value in values)] for name, values in rows]
    file = tmp_path_factory.getbasetemp() / "any.csv"
    with file.open("w", encoding=encoding, newline="") as opened:
        below = data.draw(st.permutations([*body, []]))
        csv.writer(opened, delimiter=separator).writerows([*above, ["Class", "a", "b", "c"], *below])
    assert attributes(file) == {name_key(name): values for name, values in rows}


@seed(0)
@settings(max_examples=150, deadline=None, database=None)
@given(st.text('ab1.,;"\t\n\n -', max_size=40), st.sampled_from([".csv", ".txt", ".xlsx", ".npy", ".parquet"]))
def test_any_text_gives_finite_numbers_or_a_value_error(tmp_path_factory, text, suffix):
    file = write(tmp_path_factory.getbasetemp() / f"noise{suffix}", text)
    try:
        described = read_class_files(file)
    except ValueError as error:
        assert file.name in str(error)
    else:
        assert described.names and all(np.isfinite(table.to_numpy()).all() for table in described.attributes)


def test_workbooks(tmp_path):
    table, file = pd.DataFrame(ANIMALS, ["stripes", "size"]).T, tmp_path / "animals.xlsx"

    def workbook(**sheets):
        with pd.ExcelWriter(file) as writer:
            pd.DataFrame({"Read me": ["made in May"]}).to_excel(writer, sheet_name="About", index=False)
            for name, sheet in sheets.items():
                sheet.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
        return file

    assert attributes(workbook(Sheet1=table)) == attributes(workbook(Old=table * 2, Classes=table)) == ANIMALS
    with pytest.raises(ValueError, match="Rename the one to read"):
        attributes(workbook(Old=table * 2, New=table))


def test_a_matrix_follows_the_numbers_of_its_names(tmp_path):
    write(tmp_path / "classes.txt", "     2\tsnow+leopard\n     1\tzebra\n")
    np.save(tmp_path / "matrix.npy", list(ANIMALS.values()))
    assert attributes(write(tmp_path / "matrix.txt", "  1  0.50\n  0  1.25\n")) == ANIMALS
    assert attributes(tmp_path / "matrix.npy") == ANIMALS
    with pytest.raises(ValueError, match="has 1 rows, but .* has 2 names"):
        attributes(write(tmp_path / "matrix.txt", "1 0.5\n"))


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_word_vectors(tmp_path, header):
    file = write(tmp_path / "words.txt", header + "at 0 1 \nat a@b.c 9 9\nZebra 3 4\nzebra 4 3\nox 1\n")
    assert np.allclose(name_vectors(["zebra", "ZEBRA", "at"], file), [[0.8, 0.6], [0.6, 0.8], [0, 1]])
    with pytest.raises(ValueError, match="has 1 numbers where the first word has 2"):
        name_vectors(["ox"], file)


def save_mat73(file):
    with h5py.File(file, "w", userblock_size=512) as opened:
        opened["X"], cells = X.T, []
        for number, label in enumerate(Y):
            text = opened.create_dataset(f"#refs#/{number}", data=np.array([[ord(c)] for c in label], np.uint16))
            text.attrs["MATLAB_class"] = np.bytes_("char")
            cells.append(text.ref)
        opened.create_dataset("y", data=[cells], dtype=h5py.ref_dtype)
    with file.open("r+b") as opened:
        opened.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(file):
    with h5py.File(file, "w") as opened:
        opened["train/features"], opened["train/labels"] = X, np.array(Y, h5py.string_dtype())


WRITERS = {
    "a.npz": lambda file: np.savez_compressed(file, features=X, labels=Y, other=[1]),
    "rows.mat": lambda file: savemat(file, {"X": X, "y": Y}),
    "columns.mat": lambda file: savemat(file, {"features": X.T, "labels": np.array(Y, object)}),
    "hdf5.mat": save_mat73,
    "a.h5": save_hdf5,
    "unnamed.npz": lambda file: np.savez(file, X, Y),
    "a.csv.gz": lambda file: pd.DataFrame(X, columns=[*"abc"]).assign(label=Y).to_csv(file),
    "bare.csv": lambda file: pd.DataFrame(X).assign(label=Y).to_csv(file, header=False, index=False),
    "a.jsonl": lambda file: pd.DataFrame({"vector": X.tolist(), "label": Y}).to_json(
        file, orient="records", lines=True
    ),
    "a.csv": lambda file: pd.DataFrame(X).assign(label=Y).to_csv(file, sep=";", decimal=","),
    "wide.parquet": lambda file: pd.DataFrame(X, columns=[*"abc"]).assign(label=Y).to_parquet(file),
    "vectors.parquet": lambda file: pd.DataFrame({"embedding": list(X), "class": Y}).to_parquet(file),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_feature_format_gives_the_same_samples_and_is_named_when_truncated(tmp_path, name):
    WRITERS[name](file := tmp_path / name)
    samples, labels = labelled(file)
    assert labels == Y and np.array_equal(samples.features, X)
    assert np.array_equal(read_unlabelled(file, Expected(width=3)).features, X)
    with pytest.raises(ValueError, match=name):
        read_labelled(write(file, file.read_bytes()[:6]))


def test_features_with_labels_in_another_file(tmp_path):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", Y)
    pd.DataFrame(X).to_csv(tmp_path / "X.csv", index=False)
    pd.DataFrame({"label": Y}).to_csv(tmp_path / "y.csv", index=False)
    for features, labels in [("X.npy", "y.npy"), ("X.npy", "y.csv"), ("X.csv", "y.csv")]:
        samples, read = labelled(tmp_path / features, tmp_path / labels)
        assert read == Y and np.array_equal(samples.features, X)
    with pytest.raises(ValueError, match="4 samples, but there are 2 labels"):
        read_labelled(tmp_path / "X.npy", write(tmp_path / "y.txt", "zebra\nox\n"))
    np.save(tmp_path / "gap.npy", np.where(X == 2, np.inf, X))
    with pytest.raises(ValueError, match="gap.npy.* row 2"):
        read_unlabelled(tmp_path / "gap.npy")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match="objects.npy.*Python objects"):
        read_unlabelled(tmp_path / "objects.npy")


@pytest.mark.parametrize("name", WRITERS)
def test_files_over_the_limit_are_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 40)
    for module, limit in [(arrays, "MAX_ARRAY_BYTES"), (tables, "MAX_ARRAY_BYTES"), (sheets, "MAX_TABLE_BYTES")]:
        monkeypatch.setattr(module, limit, 40)
    with pytest.raises(ValueError, match="over the limit"):
        read_labelled(tmp_path / name)


def test_a_workbook_is_judged_by_its_unpacked_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = 2**31 - 1
    with pytest.raises(ValueError, match="over the limit of 1 GiB"):
        read_class_files(tmp_path / "bomb.xlsx")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "jpg"), ("CMYK", "jpg"), ("RGBA", "png"), ("LA", "png"), ("P", "gif"), ("1", "bmp"), ("RGB", "webp")],
)
def test_every_kind_of_image_opens_upright(tmp_path, mode, suffix):
    upright = Image.new("RGB", (16, 32), "white")
    upright.paste("black", (0, 0, 16, 16))
    exif, turned = Image.Exif(), suffix in ("jpg", "png", "webp")
    exif[0x0112] = 6
    (upright.rotate(90, expand=True) if turned else upright).convert(mode).save(tmp_path / f"a.{suffix}", exif=exif)
    assert np.abs(np.asarray(open_image(tmp_path / f"a.{suffix}"), float) - np.asarray(upright)).mean() < 4


def save_heic(file, orientation=1):
    "Tiles as the sensor saw them, with the turn both in the container and in EXIF. Gives what a viewer shows."
    image = Image.new("RGB", (192, 128), "white")
    image.paste("black", (0, 0, 64, 64))
    image.getexif()[0x0112] = orientation
    heif = pillow_heif.from_bytes("RGB", image.size, image.tobytes())
    heif.save(file, exif=image.getexif().tobytes(), tile_size=64, quality=90)
    return np.asarray(ImageOps.exif_transpose(image))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["IMG_1.HEIC", "renamed.jpg"])
def test_heic_is_turned_once(tmp_path, name, orientation):
    shown = save_heic(tmp_path / name, orientation)
    assert np.abs(np.asarray(open_image(tmp_path / name), float) - shown).mean() < 4


@pytest.mark.parametrize("end", [40, -80, -150])
def test_a_truncated_heic_is_named(tmp_path, end):
    save_heic(file := tmp_path / "cut.heic")
    with pytest.raises(ValueError, match="Cannot read .*cut.heic"):
        open_image(write(file, file.read_bytes()[:end]))


def test_only_heic_needs_its_plugin(tmp_path, monkeypatch):
    save_heic(tmp_path / "photo.heic")
    Image.new("RGB", (4, 4)).save(tmp_path / "converted.heic", "JPEG")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert open_image(tmp_path / "converted.heic").size == (4, 4)
    with pytest.raises(ImportError, match="pillow_heif, of the extra 'heic'. Run: "):
        open_image(tmp_path / "photo.heic")
    assert "cannot be read" in photo(tmp_path / "photo.heic", "a cat")


@pytest.mark.parametrize("size", [(13300, 13300), (60000, 60000), (1, 5000)])
def test_a_huge_image_is_refused_on_its_header(tmp_path, size):
    Image.new("L", (1, 1)).save(file := tmp_path / "huge.png")
    content = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", *size) + content[24:29]
    write(file, content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(ValueError, match="huge.png.*limit"):
        open_image(file)


def test_folders(tmp_path):
    for name in ["zebra/1.png", "zebra/notes.txt", "__MACOSX/zebra/1.png", ".git/2.png", "cover.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "zebra" / "loop").symlink_to(tmp_path)
    assert len(find_images(tmp_path)) == 2
    with pytest.warns(UserWarning, match="cover.png"):
        assert images_by_class(tmp_path) == ([tmp_path / "zebra/1.png"], ["zebra"])


def test_a_table_of_images(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").touch()
    samples, labels = labelled(write(tmp_path / "t.csv", "Filename;width;Label\nin\\a.jpg;640;007\n"))
    assert (samples.names, samples.features, labels) == ([str(tmp_path / "in/a.jpg")], None, ["007"])
    with pytest.raises(ValueError, match="more than once"):
        read_labelled(write(tmp_path / "t.csv", "file,label\nin/a.jpg,zebra\n./in/a.jpg,ox\n"))


@seed(0)
@settings(max_examples=10, deadline=None, database=None)
@given(st.integers(4, 7), st.integers(1, 8), st.integers(1, 8), st.integers(0, 99))
def test_xlsa17_round_trip(tmp_path_factory, classes, features, width, number):
    rng, names = np.random.default_rng(number), [f"é {index}" for index in range(classes)]
    table = pd.DataFrame(rng.random((classes, width)) + 0.1, names)
    data = zsl.Dataset(rng.random((2 * classes, features), np.float32), rng.permutation(names * 2), table)
    copy = zsl.load(zsl.write_xlsa17(data, tmp_path_factory.mktemp("xlsa17")))
    assert np.array_equal(copy.X, data.X) and np.array_equal(copy.y, data.y)
    assert np.array_equal(copy.splits.test_unseen, data.splits.test_unseen)
    assert np.allclose(copy.classes, table.div(np.linalg.norm(table, axis=1), axis=0))
