"""Finding the cluster and the credentials for it, as kubectl does."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple

from vacancy.cluster.errors import InvalidInput


class CaptureFailed(InvalidInput):
    """The cluster could not be read."""


class NoKubeconfig(CaptureFailed):
    pass


class Target(NamedTuple):
    configuration: Any
    context: str = ""
    namespace: str = "default"


def target(kubeconfig: str | None, context: str | None) -> Target:
    paths = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not (kubeconfig or context)
    present = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))
    if not (present or in_pod):
        raise NoKubeconfig(f"There is no kubeconfig at {paths}; set KUBECONFIG or pass --kubeconfig.")
    from kubernetes import config

    with plugin_failures_raised():
        try:
            return _from_file(paths, context) if present else _from_pod()
        except config.ConfigException as error:
            raise CaptureFailed(
                f"Cannot use {paths if present else 'the service account'}: {error}"
            ) from error
        except Exception as error:  # the client lets YAML and type errors through, and they may quote a token
            raise CaptureFailed(f"{paths} is not a valid kubeconfig ({type(error).__name__}).") from None


def _from_file(paths: str, context: str | None) -> Target:
    from kubernetes import client
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    configuration: Any = client.Configuration()
    loader: Any = KubeConfigLoader(KubeConfigMerger(paths).config, context, config_base_path=None)  # type: ignore[no-untyped-call]
    loader.load_and_set(configuration)
    active = loader.current_context
    return Target(configuration, active["name"], active["context"].get("namespace") or "default")


def _from_pod() -> Target:
    from kubernetes import client, config

    configuration = client.Configuration()
    config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    return Target(configuration)


@contextmanager
def plugin_failures_raised() -> Iterator[None]:
    """The client only logs a failed credential plugin, and goes on as an anonymous user."""
    logged, thread = BufferingHandler(100), get_ident()
    logged.setLevel(logging.ERROR)
    logged.addFilter(lambda record: record.module == "kube_config" and record.thread == thread)
    logging.root.addHandler(logged)
    try:
        yield
    finally:
        logging.root.removeHandler(logged)
    if logged.buffer:
        said = " ".join(logged.buffer[0].getMessage().split())[:300]
        raise CaptureFailed(f"The kubeconfig's credential plugin failed: {said}")
