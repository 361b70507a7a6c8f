"""Find the version of Isaac Sim in this Python, without starting it. Run as a program, this file prints the version."""

import os
import re
from importlib import metadata
from pathlib import Path


def installed_version() -> str:
    """Return the version in the form of the pip package's, such as `6.2.0.0`, or "" if there is no Isaac Sim.

    The container and the binary archive have no package metadata. Their `python.sh` sets `ISAAC_PATH` to a folder with
    a `VERSION` file, which holds text such as `6.2.0-rc.14+release`.
    """
    try:
        return metadata.version("isaacsim")
    except metadata.PackageNotFoundError:
        folder = os.environ.get("ISAAC_PATH")
        if not folder or not Path(folder, "VERSION").is_file():
            return ""
        release = re.match(r"\d+\.\d+\.\d+", Path(folder, "VERSION").read_text().strip())
        return f"{release[0]}.0" if release else ""


if __name__ == "__main__":
    print(installed_version())
