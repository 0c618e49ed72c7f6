"""Builds the two extension modules against an installed Weft, which pkg-config finds."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup  # type: ignore


def search_path() -> str:
    """The user's folders, and then those of the installation whose `weft` is in PATH."""
    folders = [os.environ.get("PKG_CONFIG_PATH", "")]
    if program := shutil.which("weft"):
        prefix = Path(program).resolve().parents[1]
        folders += [str(found) for pattern in ("lib*/pkgconfig", "lib/*/pkgconfig") for found in prefix.glob(pattern)]
    return os.pathsep.join(filter(None, folders))


def pkg_config(*arguments: str) -> list[str]:
    environment = {**os.environ, "PKG_CONFIG_PATH": search_path()}
    try:
        result = subprocess.run(["pkg-config", *arguments], env=environment, stdout=subprocess.PIPE, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(
            "This package needs pkg-config and an installed Weft: put its bin folder in PATH, "
            "or its lib/pkgconfig in PKG_CONFIG_PATH."
        ) from None
    return shlex.split(os.fsdecode(result.stdout))


def extension(name: str, library: str) -> Extension:
    prefix, folder = (" ".join(pkg_config(f"--variable={variable}", library)) for variable in ("prefix", "libdir"))
    return Extension(
        f"weft._{name}",
        [f"src/{name}.c"],
        define_macros=[("WEFT_PROGRAM", json.dumps(os.path.normpath(f"{prefix}/bin/weft"), ensure_ascii=False))],
        extra_compile_args=pkg_config("--cflags", library),
        extra_link_args=[*pkg_config("--libs", library), f"-Wl,-rpath,{os.path.normpath(folder)}"],
    )


setup(
    version=pkg_config("--modversion", "weft")[0],
    ext_modules=[extension("record", "weft"), extension("db", "weft-db")],
    options={"build_ext": {"force": True}},  # An earlier build may have been for another installation.
)
