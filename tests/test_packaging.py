"""The wheel is small and whole, and the README's code runs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from zsl_nb.core.extras import install_command

ROOT = Path(__file__).parents[1]


def test_wheel_works_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "zsl_nb", source / "zsl_nb", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = (source / "dist").glob("*.whl")
    assert wheel.stat().st_size <= 3_000_000
    with ZipFile(wheel) as archive:
        archive.extractall(site)

    script = "import zsl_nb as z, zsl_nb.cli.main as c; c.main(['init', 'work']); print(z.load(), z.__file__)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert "160 seen classes" in printed and str(site) in printed and (site / "zsl_nb" / "py.typed").exists()
    assert (tmp_path / "work" / "nbs" / "experiments" / "benchmark.ipynb").exists()


def test_readme_code_runs_the_main_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S):
        exec(block, namespace)
    assert namespace["report"].zsl >= 60 and namespace["report"].H >= 60


@pytest.mark.parametrize(
    "origin",
    [
        {"url": "file:///gone/clone", "dir_info": {}},
        {"url": "file:///gone/zsl_nb-1-py3-none-any.whl", "archive_info": {}},
        {"url": "https://example.org/zsl_nb.git", "vcs_info": {"vcs": "git", "commit_id": "0"}},
        {"url": "file:///my%20clone", "dir_info": {"editable": True}},
    ],
)
def test_the_install_command_never_asks_an_index_for_this_package(origin, tmp_path, monkeypatch):
    needs = [
        "torch",
        'transformers<6; extra == "encoders"',
        'zsl-nb[encoders]; extra == "timm"',
        'timm; extra == "timm"',
    ]
    (record := tmp_path / "zsl_nb-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: zsl-nb\nVersion: 1\n" + "".join(f"Requires-Dist: {n}\n" for n in needs))
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    wanted = ["-e", "/my clone[timm]"] if "%20" in origin["url"] else ["transformers<6", "timm"]
    assert shlex.split(install_command("timm")) == [sys.executable, "-m", "pip", "install", *wanted]
