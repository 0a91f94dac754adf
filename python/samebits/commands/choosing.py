"""The options that set what runtime/choices.py holds."""

from __future__ import annotations

import argparse

from samebits.runtime import choices


def add_ops_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ops",
        metavar="NAMES",
        help="which of TensorFlow's ops to take over, with commas between them, or all "
        "(default: MulNoNan,Relu6Grad)",
    )


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--follow-precision",
        action="store_true",
        help="on an adapter, let mixed precision change the type of our nodes",
    )


def add_ported_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ported",
        action="store_true",
        help="the program drives the adapter itself: only add our package, prove it and report",
    )


def apply(options: argparse.Namespace) -> None:
    """What the command line leaves out stays as the environment has it."""
    if getattr(options, "follow_precision", False):
        choices.follow_precision()
    if getattr(options, "ported", False):
        choices.say_it_is_ported()
    if getattr(options, "ops", None) is not None:
        choices.choose_ops(options.ops)
