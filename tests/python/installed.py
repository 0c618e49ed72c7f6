"""Installs Weft and its Python package outside the checkout, as a user would."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import weft_test
from weft_test import BUILD, SOURCE, run


def restart_in(python):
    """Runs the calling script again in that interpreter, with the package installed, and exits as it does."""
    if os.environ.get("WEFT_PACKAGE_INSTALLED"):
        return
    if weft_test.SANITIZED:
        weft_test.skip("Python cannot load a library that needs a sanitizer")
    if not Path(python).exists():
        weft_test.skip(f"there is no {python}")
    with tempfile.TemporaryDirectory(prefix="weft-test-") as name:
        folder = Path(name)
        run("cmake", "--install", BUILD, "--prefix", folder / "a prefix")
        shutil.copytree(SOURCE / "python", folder / "source")
        offline = ("--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir")
        path = f"{folder}/a prefix/bin:{os.environ['PATH']}"
        pip = (python, "-m", "pip", "install", *offline, "--target", folder / "site", folder / "source")
        run(*pip, env={**os.environ, "PATH": path, "PKG_CONFIG_PATH": ""})
        paths = f"{folder}/site:{SOURCE}/tests/support"
        environment = {**os.environ, "PYTHONPATH": paths, "WEFT_PACKAGE_INSTALLED": str(folder / "a prefix")}
        sys.exit(subprocess.run([python, *sys.argv], env=environment, check=False).returncode)
