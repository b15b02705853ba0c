"""Compiles oddl/learning/kernels/c on install. Without a compiler, oddl runs through PyTorch."""

import runpy
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompiledLayers(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        script = Path(self.root, "oddl", "learning", "kernels", "build.py")
        try:
            libraries = runpy.run_path(str(script))["build"]()
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The compiled layers are left out: {error}")
            return
        if libraries and version != "editable":
            build_data["artifacts"] += [f"/{path.relative_to(self.root)}" for path in libraries]
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
