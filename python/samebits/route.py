"""Which way the kernels run: SAMEBITS_BACKEND, and what is installed. Imports no TensorFlow."""

from __future__ import annotations

import os
from typing import NamedTuple

from samebits import adapters
from samebits.errors import SamebitsError

# In the order of the C interface.
BACKENDS = ("sim", "sim-checked", "npu")


class Route(NamedTuple):
    name: str  # "simulator", "direct" or "adapter"
    backend: str
    chip: str = ""  # as ACL names it, once it has been asked

    @property
    def backend_number(self) -> int:
        """For the glue. On an adapter no NPU is attached to it, so it runs nothing on the host."""
        return BACKENDS.index("npu" if self.name == "adapter" else self.backend)

    def __str__(self) -> str:
        place = " (on the host, not an NPU)" if self.backend != "npu" else ""
        if self.chip:
            place = f" on {self.chip}"
        return f"route {self.name}, backend {self.backend}{place}"


def choose() -> Route:
    wanted = os.environ.get("SAMEBITS_BACKEND") or "auto"
    if wanted not in ("auto", *BACKENDS):
        raise SamebitsError(
            f"Unknown SAMEBITS_BACKEND {wanted!r}. Unset it, or use auto, {', '.join(BACKENDS)}."
        )
    adapter = adapters.installed() if wanted in ("auto", "npu") else None
    if adapter is not None:
        return Route("adapter", "stand-in" if adapter.is_stand_in else "npu")
    if wanted == "npu":
        return Route("direct", "npu")
    return Route("simulator", "sim" if wanted == "auto" else wanted)
