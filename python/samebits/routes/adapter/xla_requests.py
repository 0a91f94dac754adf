"""Stops a program that asks for XLA where the NPU would ignore that, and so change its rules."""

from __future__ import annotations

import os
import re
from typing import Any

from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import current


class XlaRequests:
    """A request and the start of work on the NPU may come in either order."""

    def __init__(self) -> None:
        self._request, self._uses_npu = "", False

    def add(self, request: str) -> None:
        self._request = request
        self._check()

    def add_from_config(self, config: Any) -> None:
        if config.graph_options.optimizer_options.global_jit_level > 0:
            self.add("global_jit_level")

    def before_work(self) -> None:
        if re.search("--tf_xla_auto_jit=(?!0|-1)", os.environ.get("TF_XLA_FLAGS", "")):
            self._request = "TF_XLA_FLAGS"
        self._uses_npu = True
        self._check()

    def _check(self) -> None:
        if self._request and self._uses_npu and not current().semantics:
            with messages.stopping_the_program():
                raise SamebitsError(
                    f"The program asks for XLA, by {self._request}, and the NPU has none. XLA's "
                    "gradients of ReLU and ReLU6 hide NaN. To keep that, start the program with "
                    "`samebits run --ops all --semantics xla`. For the rules of TensorFlow's CPU, "
                    "say --semantics tensorflow."
                )
