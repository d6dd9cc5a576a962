"""The xlsa17 reader, and downloads from a server on this machine."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import zsl_nb as zsl
from zsl_nb.benchmarks import downloads

X = np.arange(18.0).reshape(6, 3)
SAMPLES = {"features": X.T, "labels": np.array([[1], [1], [2], [2], [3], [3]], np.uint8)}
ROWS = {
    "trainval_loc": [1, 3],
    "test_seen_loc": [2, 4],
    "test_unseen_loc": [5, 6],
    "train_loc": [1, 2],
    "val_loc": [3, 4],
}
SPLITS = {key: np.array(rows, np.uint16)[:, None] for key, rows in ROWS.items()} | {
    "att": np.array([[1.0, 0, 1], [0, 1, -1]]),
    "allclasses_names": np.array([["tiger"], ["horse"], ["zebra"]], object),
}


def store_mat73(group, name, value):
    "As MATLAB does: axes reversed, text as 16-bit codes, cells as references, and an empty array as its shape."
    value, kind = np.atleast_2d(value), "double"
    if value.dtype.kind == "O":
        cells = [store_mat73(group, f"#refs#/{name}{i}", cell).ref for i, cell in enumerate(value.ravel())]
        value, kind = np.array(cells, h5py.ref_dtype).reshape(value.shape), "cell"
    elif value.dtype.kind == "U":
        value, kind = np.array([np.frombuffer(row.encode("utf-16-le"), "<u2") for row in value.ravel()]), "char"
    node = group.create_dataset(name, data=value.T if value.size else np.array(value.shape, np.uint64))
    node.attrs.update({"MATLAB_class": np.bytes_(kind)} | ({} if value.size else {"MATLAB_empty": np.uint8(1)}))
    return node


def save_mat73(file, content):
    with h5py.File(file, "w", userblock_size=512) as opened:
        for name, value in content.items():
            store_mat73(opened, name, value)
    with file.open("r+b") as opened:
        opened.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write(folder, save=savemat, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("res101.mat", SAMPLES), ("att_splits.mat", SPLITS)):
        content = {key: changes.get(key, value) for key, value in content.items()}
        save(folder / name, {key: value for key, value in content.items() if value is not None})
    return folder


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"features": X},
        {"att": SPLITS["att"].T},
        {"labels": SAMPLES["labels"].T.astype(float)},
        {"train_loc": None, "val_loc": None},
        {"val_loc": np.zeros((0, 1))},
        {"allclasses_names": np.array(["tiger", "horse", "zebra"])},
    ],
)
@pytest.mark.parametrize("save", [savemat, save_mat73])
def test_variations_read_alike(changes, save, tmp_path):
    data = zsl.load(write(tmp_path, save, **changes))
    assert_array_equal(data.X, X)
    assert data.y.tolist() == ["tiger", "tiger", "horse", "horse", "zebra", "zebra"]
    assert data.classes.loc["zebra"].tolist() == [1, -1] and data.splits.train.tolist() == [0, 2]
    assert set(data.splits.validation) <= {2}


@pytest.mark.parametrize(
    "text", ["tiger\nhorse\nzebra", "\ufefftiger \r\nhorse\r\n\r\nzebra\r\n", "  1\ttiger\n  2\thorse\n  3\tzebra\n"]
)
def test_class_lists(text, tmp_path):
    write(tmp_path, allclasses_names=None)
    assert zsl.load(tmp_path).class_names.tolist() == [1, 2, 3]
    (tmp_path / "allclasses.txt").write_bytes(text.encode())
    assert zsl.load(tmp_path).y[::2].tolist() == ["tiger", "horse", "zebra"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"att": None}, "lacks 'att'"),
        ({"labels": SAMPLES["labels"] - 1}, "count from 1"),
        ({"labels": SAMPLES["labels"] * 2}, "labels up to 6"),
        ({"test_seen_loc": [[2], [3]]}, "more than once"),
        ({"test_unseen_loc": [[7]]}, "there are 6 samples"),
        ({"trainval_loc": [[0], [3]]}, "there are 6 samples"),
    ],
)
def test_bad_files(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        zsl.load(write(tmp_path, **changes))


def test_cells_and_empty_arrays_of_version_7_3(tmp_path):
    names, images = ["tiger", "Pferd ö", "얼룩말"], [f"{number}.jpg" for number in range(6)]
    write(tmp_path, save_mat73, allclasses_names=np.array([names], object), test_seen_loc=np.zeros((0, 0)))
    save_mat73(tmp_path / "res101.mat", SAMPLES | {"image_files": np.array(images, object)[:, None]})
    (tmp_path / "res101.mat").rename(tmp_path / "vgg.mat")
    save_mat73(tmp_path / "notes.mat", {"other": X})
    data = zsl.load(tmp_path)
    assert data.y[::2].tolist() == names and list(data.images) == [str(tmp_path / image) for image in images]
    assert not len(data.splits.test_seen)


def test_matlab_objects_are_not_taken_for_names(tmp_path):
    with h5py.File(write(tmp_path, save_mat73, allclasses_names=[7, 8, 9]) / "att_splits.mat", "r+") as opened:
        opened["allclasses_names"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    with pytest.raises(ValueError, match="allclasses_names.*cellstr"):
        zsl.load(tmp_path)


@pytest.mark.parametrize("save", [savemat, save_mat73])
def test_truncated_file(save, tmp_path):
    path = write(tmp_path, save) / "res101.mat"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="res101.mat is damaged"):
        zsl.load(tmp_path)


def test_several_feature_files_must_be_chosen(tmp_path):
    (write(tmp_path) / "res101.mat").rename(tmp_path / "vgg.mat")
    savemat(tmp_path / "dino.mat", SAMPLES | {"features": -X.T})
    with pytest.raises(ValueError, match="features= from 'dino', 'vgg'"):
        zsl.load(tmp_path)
    assert_array_equal(zsl.load(tmp_path, features="dino").X, -X)


@pytest.fixture
def server(tmp_path, monkeypatch):
    "A workspace, and a server with small archives. Gives the list of requests."
    requests, root = [], tmp_path / "server"
    root.mkdir()
    for name, benchmark in list(downloads.BENCHMARKS.items()):
        with ZipFile(root / benchmark.archive, "a") as archive:
            for path in write(tmp_path / "source" / name).iterdir():
                archive.write(path, f"{benchmark.archive[:-4]}/data/{name}/{path.name}")
        monkeypatch.setitem(downloads.BENCHMARKS, name, benchmark._replace(sizes=(2, 2, 2), width=3))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    (tmp_path / "settings.ini").write_text("[zsl_nb]\ndata = cache\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as http:
        monkeypatch.setattr(downloads, "SERVER", f"http://127.0.0.1:{http.server_port}/")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        http.shutdown()


def test_each_archive_is_downloaded_once(server):
    for name in [*downloads.BENCHMARKS, "cub"]:
        assert_array_equal(zsl.load(name).X, X)
    assert server == ["/xlsa17.zip", "/cvpr18xian.zip"]


def test_failed_download_says_what_to_put_where(server, tmp_path):
    aside = (tmp_path / "server" / "xlsa17.zip").rename(tmp_path / "aside.zip")
    with pytest.raises(ValueError, match=r"Could not download .*save it as .*cache.xlsa17\.zip"):
        zsl.load("CUB")
    aside.rename(tmp_path / "cache" / "xlsa17.zip")
    assert zsl.load("CUB").name == "CUB" and len(server) == 1


def test_wrong_content_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setitem(downloads.BENCHMARKS, "CUB", downloads.Benchmark("xlsa17.zip", (7057, 1764, 2967)))
    with pytest.raises(ValueError, match="but the official CUB has"):
        zsl.load("CUB")
    (tmp_path / "server" / "cvpr18xian.zip").write_text("<html>Moved</html>")
    with pytest.raises(ValueError, match="not the expected archive"):
        zsl.load("FLO")
    monkeypatch.setattr(downloads, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(ValueError, match="limit"):
        zsl.load("SUN")


@pytest.mark.realdata
@pytest.mark.parametrize(
    "files",
    [
        "FLO/att",
        "CUB/att",
        "CUB/sent",
        "CUB/wiki2vec",
        "AWA1/att",
        "AWA1/wiki2vec",
        "AWA2/att",
        "AWA2/binaryAtt",
        "AWA2/noval",
        "SUN/att",
    ],
)
def test_real_files(files, benchmarks, tmp_path):
    name, embedding = files.split("/")
    folder = benchmarks / name
    if (folder / "labels.txt").exists():  # no features here, so make some of the real length
        labels = np.loadtxt(folder / "labels.txt")[:, None]
        savemat(tmp_path / "res101.mat", {"features": np.ones((2, len(labels))), "labels": labels})
        (tmp_path / f"{embedding}_splits.mat").write_bytes((folder / f"{embedding}_splits.mat").read_bytes())
        folder = tmp_path
    splits = zsl.load(folder, embedding=embedding).splits
    assert (len(splits.train), len(splits.test_seen), len(splits.test_unseen)) == downloads.BENCHMARKS[name].sizes
    assert not set(splits.validation) & {*splits.test_seen, *splits.test_unseen}
