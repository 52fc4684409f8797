"""Programs beyond Python that some tests need. `.ci/install` fetches them all."""

import os
import shutil
from glob import glob
from pathlib import Path

TOOLS = Path.home() / ".cache"
# A name that tests use -> its executables, and the folders to try after PATH.
_KNOWN = {
    "chromium": (["chromium", "chromium-browser", "google-chrome"], []),
    "nginx": (["nginx"], ["/usr/sbin"]),
    "postgres": (["postgres"], ["/usr/lib/postgresql/*/bin"]),
    "kubernetes": (["kube-scheduler"], [f"{TOOLS}/k8s/*/bin"]),
    "kubectl": (["kubectl"], [f"{TOOLS}/k8s/*/bin"]),
    "rclone": (["rclone"], [f"{TOOLS}/rclone/bin"]),
    "helm3": ([f"{TOOLS}/helm/3/bin/helm"], []),
    "helm4": ([f"{TOOLS}/helm/4/bin/helm"], []),
}


def locate(name: str) -> Path | None:
    executables, patterns = _KNOWN.get(name, ([name], []))
    folders = [folder for pattern in patterns for folder in sorted(glob(pattern), reverse=True)]  # noqa: PTH207
    path = os.pathsep.join([os.environ["PATH"], *folders])
    return next((Path(found) for each in executables if (found := shutil.which(each, path=path))), None)


def find(name: str) -> Path:
    if not (path := locate(name)):
        raise FileNotFoundError(f"{name} is not installed; .ci/install fetches it")
    return path
