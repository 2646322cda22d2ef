"""Joining a Ray cluster, or starting a private one that talks to nothing but this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch

import ray

from advqa.core.errors import InputError


@contextmanager
def cluster(address: str | None, cpus: int) -> Iterator[None]:
    """Be connected to the cluster at `address`, or else to a private one with `cpus` cores."""
    init = partial(ray.init, logging_level=logging.ERROR, log_to_driver=False)
    with ExitStack() as stack:
        if address is None:
            stack.enter_context(confined())
            stack.callback(ray.shutdown)
            # On finding a TPU, Ray would ask the metadata address about it.
            init("local", num_cpus=cpus, resources={"TPU": 0}, include_dashboard=False)
        else:
            stack.callback(ray.shutdown)
            try:
                init(address)
            except (ConnectionError, ValueError) as error:
                cause = " ".join(str(error).split())
                raise InputError(f"cannot join the Ray cluster at {address}: {cause}") from error
        yield


@contextmanager
def confined() -> Iterator[None]:
    """Keep a Ray that starts in the block on this machine. Ray has no public switch for that.

    With clusters disabled, as on macOS, Ray binds to loopback and does not route to a public
    address to learn its own; it reads that variable only on import. Its API server starts even
    without a dashboard, and asks cloud metadata addresses even with usage reporting off. Should a
    release of Ray rename these internals, this raises instead of opening the network.
    """
    from ray._private import node, ray_constants

    variables = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
        patch.dict(os.environ, variables),
    ):
        yield
