"""Real JupyterLab, started by `zsl-nb lab` in a fresh workspace, in headless Chromium."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAB_OPTIONS = [
    "--allow-root",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LanguageServerManager.autodetect=False",
]
ZSL_NB = [sys.executable, "-c", "import sys; from zsl_nb.cli.main import main; sys.exit(main())"]
expect.set_options(timeout=30_000)


def listening(port):
    """Jupyter announces its address a moment before it accepts connections."""
    try:
        socket.create_connection(("localhost", port), timeout=5).close()
    except OSError:
        return False
    return True


@contextmanager
def lab_server(folder):
    """Yield the server's own record of itself, which has its url and token."""
    subprocess.run([*ZSL_NB, "init", folder / "workspace"], check=True, capture_output=True)
    settings = folder / "config/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"fetchNews": "false", "checkForUpdates": false}')
    homes = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "run",
        "IPYTHONDIR": "ip",
    }
    environment = os.environ | {name: str(folder / part) for name, part in homes.items()}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, log = [*ZSL_NB, "lab", "--no-browser", f"--port={port}", "--", *LAB_OPTIONS], folder / "lab.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder / "workspace", env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not ("Control-C" in log.read_text() and any(folder.glob("run/jpserver-*.html")) and listening(port)):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield json.loads(next(folder.glob("run/jpserver-*.json")).read_text())
    finally:
        server.terminate()
        server.wait(30)


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        yield browser.new_page(viewport={"width": 1400, "height": 1100})
        browser.close()


class Notebook:
    """A new notebook with these cells, open in `page`, with its kernel ready."""

    def __init__(self, page, server, cells):
        self.page, kernel = page, {"kernelspec": {"name": "python3", "display_name": "python3"}}
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells], metadata=kernel)
        nbformat.write(notebook, Path(server["root_dir"]) / "driven.ipynb")
        page.goto(f"{server['url']}lab/tree/driven.ipynb?token={server['token']}")
        self.wait_until_idle()
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_until_idle(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'", timeout=60_000)

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def start(self, index):
        """Begin to run a cell, and return its output area."""
        self.page.evaluate("index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index)
        self.page.evaluate("() => { window.running = jupyterapp.commands.execute('notebook:run-cell') }")
        return self.output(index)

    def run(self, index):
        output = self.start(index)
        self.page.evaluate("async () => { await window.running }")
        errors = output.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
        assert not any("Traceback" in error for error in errors), errors
        return output

    def output(self, index):
        return self.page.locator(".jp-Notebook:visible .jp-CodeCell").nth(index).locator(".jp-OutputArea")

    def aim(self, plot, customdata):
        """Where on the screen the point with this `customdata` is. Plotly's drag layer blocks other ways to click."""
        expect(plot.locator(".nsewdrag").first).to_be_attached()
        plot.scroll_into_view_if_needed()
        return plot.evaluate(
            """(plot, wanted) => {
                const trace = plot._fullData.find(trace => trace.customdata?.includes(wanted));
                const i = trace.customdata.indexOf(wanted), {xaxis, yaxis} = plot._fullLayout;
                const {x, y} = plot.querySelector(".nsewdrag").getBoundingClientRect();
                return [Math.round(x + xaxis.l2p(trace.x[i])), Math.round(y + yaxis.l2p(trace.y[i]))];
            }""",
            customdata,
        )

    def click(self, plot, customdata):
        self.page.mouse.click(*self.aim(plot, customdata))

    @contextmanager
    def window(self, width):
        """A window of this width, with the file browser open as it is for a new user."""
        before = self.page.viewport_size
        self.page.set_viewport_size(before | {"width": width})
        self.page.evaluate("jupyterapp.shell.expandLeft()")
        try:
            yield
        finally:
            self.page.set_viewport_size(before)
            self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def expect_to_fit(self, output):
        """Wait until every figure, control and table lies within the output."""
        for plot in output.locator(".zsl-plot").all():
            plot.scroll_into_view_if_needed()
        self.page.wait_for_function(
            """output => [...output.querySelectorAll(".main-svg, select, input, button, table, img")].every(part => {
                const place = part.closest(".zsl-plot")?.parentElement ?? output;
                if (part.closest(".zsl-runs")) return true;  // which scrolls
                return part.getBoundingClientRect().right <= place.getBoundingClientRect().right + 1;
            })""",
            arg=output.element_handle(),
        )
        self.page.wait_for_timeout(400)
        self.wait_until_idle()
