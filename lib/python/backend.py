# SPDX-License-Identifier: MIT
"""backend.py FOLDER VERSION [WHEELS]: gives the package in FOLDER its metadata,
and packs a wheel.

To pip it is a build backend that runs "make python". A backend from a registry
would make every install from git download one.
"""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
TAG = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_")

METADATA = """\
Metadata-Version: 2.1
Name: profring
Version: {version}
Summary: Spans from Python, and profring's captures as Arrow, pandas and Parquet
License: MIT
Requires-Python: >=3.10
Provides-Extra: pandas
Requires-Dist: pandas>=1.5; extra == "pandas"
Provides-Extra: parquet
Requires-Dist: pyarrow>=16; extra == "parquet"
"""
WHEEL = f"""\
Wheel-Version: 1.0
Generator: profring
Root-Is-Purelib: false
Tag: {TAG}
"""


def describe(folder: Path, version: str) -> Path:
    info = folder / f"profring-{version}.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(METADATA.format(version=version))
    return info


def pack(folder: Path, version: str, wheels: Path) -> None:
    info = describe(folder, version)
    files = {str(path.relative_to(folder)): path.read_bytes()
             for top in (folder / "profring", info) for path in sorted(top.rglob("*"))
             if path.is_file() and "__pycache__" not in path.parts}
    files[f"{info.name}/WHEEL"] = WHEEL.encode()
    record = ""
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest())
        record += f"{name},sha256={digest.decode().rstrip('=')},{len(data)}\n"
    files[f"{info.name}/RECORD"] = f"{record}{info.name}/RECORD,,\n".encode()
    wheels.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheels / f"profring-{version}-{TAG}.whl", "w") as wheel:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    """The hook that pip calls."""
    with tempfile.TemporaryDirectory() as build:
        if subprocess.run(["make", "-C", str(TOP), f"-j{len(os.sched_getaffinity(0))}",
                           "python", f"O={build}", f"PYTHON={sys.executable}",
                           "WERROR="], check=False).returncode:
            sys.exit("profring did not build. docs/install.md lists what it needs; "
                     "on Debian, 'make deps-python' installs that.")
        wheel, = Path(build, "dist").glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


if __name__ == "__main__":
    if sys.argv[3:]:
        pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
    else:
        describe(Path(sys.argv[1]), sys.argv[2])
