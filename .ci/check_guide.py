"""Install the last commit into a new environment, and run every guide page in a `zsl-nb init` workspace.

python .ci/check_guide.py wheel
python .ci/check_guide.py git --extras encoders   # with this extra, the guide downloads two networks
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def user_environment(folder):
    """The variables of a shell in which the environment at `folder` is active, and no checkout can be imported."""
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return kept | {"PATH": f"{folder / 'bin'}{os.pathsep}{kept['PATH']}", "VIRTUAL_ENV": str(folder)}


def check(origin, extras, folder):
    """Return the names of the pages that fail."""
    environment = user_environment(folder / "venv")

    def run(*command, check=True):
        return subprocess.run(command, cwd=folder, env=environment, check=check).returncode

    venv.create(folder / "venv", with_pip=True)
    install = ("pip", "install", "--quiet", "--no-compile")
    run(*install, "torch==2.13.0")  # first, or a CUDA build of several GB may be chosen
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    package = f"git+{ROOT.as_uri().replace('///', '//localhost/')}@{commit}"  # an older pip wants a host
    if origin == "wheel":
        run("pip", "wheel", "--quiet", "--no-deps", package)
        package = next(folder.glob("*.whl")).as_uri()
    run(*install, f"zsl-nb[{','.join(extras)}] @ {package}")
    run("zsl-nb", "init", "workspace")

    failed = []
    for page in sorted((folder / "workspace" / "nbs" / "guide").glob("*.ipynb")):
        start = time.monotonic()
        if run("jupyter", "execute", "--Application.log_level=WARN", page, check=False):
            failed.append(page.name)
        outcome = "FAILED" if page.name in failed else "ran"
        print(f"{page.name}: {outcome} in {time.monotonic() - start:.0f} s", flush=True)
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("origin", choices=["wheel", "git"])
    parser.add_argument("--extras", nargs="+", default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if failures := check(args.origin, args.extras, Path(temporary)):
            sys.exit(f"Failed: {', '.join(failures)}")
    print("Every page ran.")
