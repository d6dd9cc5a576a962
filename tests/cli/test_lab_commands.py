"""`zsl-nb init` and `zsl-nb lab`, short of starting a server, which test_browser.py does."""

import re
import subprocess
import sys

import nbformat

from zsl_nb.cli.main import main
from zsl_nb.core.workspace import TOUR


def test_init_fills_in_what_is_missing_and_keeps_the_rest(tmp_path, capsys):
    (tmp_path / "settings.ini").write_text("[zsl_nb]\nruns = mine\n")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "settings.ini").read_text() == "[zsl_nb]\nruns = mine\n"
    assert "Kept the existing settings.ini" in capsys.readouterr().out
    nbformat.validate(nbformat.read(tmp_path / TOUR, 4))


def test_a_workspace_has_no_dead_link_and_no_cell_that_cannot_run(tmp_path):
    main(["init", str(tmp_path)])
    links = set()
    for page in tmp_path.rglob("*.ipynb"):
        nbformat.validate(notebook := nbformat.read(page, 4))
        for cell in notebook.cells:
            if cell.cell_type == "code":
                assert page.parent.name in ("guide", "experiments") and "eval: false" not in cell.source, page
            else:
                prose = re.sub(r"(?s)```.*?```|`.*?`|\$.*?\$", "", cell.source)
                links |= {(page.parent / name).resolve() for name in re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)}
    assert any(link.name == "tfgnscs.ipynb" for link in links) and not [link for link in links if not link.exists()]


def test_init_does_not_write_through_a_dangling_link(tmp_path):
    (tmp_path / "settings.ini").symlink_to(tmp_path / "elsewhere")
    assert main(["init", str(tmp_path)]) == 0
    assert not (tmp_path / "elsewhere").exists()


def test_init_on_a_file_is_one_line(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["init", str(tmp_path / "notes")]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and (tmp_path / "notes").read_text() == "mine"


def test_lab_outside_a_workspace_says_how_to_make_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab"]) == 1
    assert "zsl-nb init" in capsys.readouterr().err


def test_the_commands_import_nothing_heavy():
    heavy = "{'torch', 'numpy', 'plotly', 'jupyterlab'}"
    code = f"import sys, zsl_nb.cli.lab_commands; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
