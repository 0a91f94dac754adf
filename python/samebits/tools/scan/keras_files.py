"""Tells a Keras model from its weights and from other files. It runs nothing in them."""

from __future__ import annotations

import importlib
import json
import re
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading
from samebits.tf import installed

ZIP, HDF5, FOLDER = "zip", "HDF5", "folder"
_CONFIG, _METADATA = "config.json", "metadata.json"
_MAX_CONFIG_BYTES = 64 << 20
ONLY_WEIGHTS = (
    "It holds only weights, and no model. Give the file that model.save(NAME.keras) writes, or "
    "the SavedModel from model.export(FOLDER)."
)


class KerasFile(NamedTuple):
    path: Path
    form: str
    is_from_keras_2: bool
    has_a_lambda: bool  # which Keras stores as the bytecode of one version of Python


def found_at(path: Path) -> KerasFile | None:
    """None if it is nothing of Keras's. Raises for weights alone."""
    if path.is_dir():
        return _in_a_folder(path)
    with reading(path) as file:
        start = file.read(256)
    if start.startswith(b"PK\3\4"):
        return _in_a_zip(path)
    # Each of a folder's files stands for the folder, as saved_model.pb does.
    if path.name in (_CONFIG, _METADATA, "model.weights.h5") and _is_a_model(path.parent):
        return _in_a_folder(path.parent)
    if start.startswith(b"\x89HDF"):
        return _in_hdf5(path)
    with errors_naming(path):
        if b'"weight_map"' in start:  # The list of the shards begins so.
            raise SamebitsError(ONLY_WEIGHTS)
    return None


def _is_a_model(folder: Path) -> bool:
    return (folder / _CONFIG).is_file() and (folder / _METADATA).is_file()


def _in_a_folder(path: Path) -> KerasFile | None:
    if (path / "saved_model.pb").exists() or not _is_a_model(path):
        return None
    with reading(path / _METADATA) as file:
        version = json.loads(_text_of(file)).get("keras_version")
    with reading(path / _CONFIG) as file:
        return _described(path, FOLDER, version, _text_of(file)) if version else None


def _in_a_zip(path: Path) -> KerasFile:
    with errors_naming(path), zipfile.ZipFile(path) as archive:
        if not {_CONFIG, _METADATA} <= set(archive.namelist()):
            raise SamebitsError("It is a zip file, but no Keras model. If it holds one, unpack it.")
        with archive.open(_METADATA) as metadata, archive.open(_CONFIG) as config:
            version = json.loads(_text_of(metadata))["keras_version"]
            return _described(path, ZIP, version, _text_of(config))


def _in_hdf5(path: Path) -> KerasFile:
    installed.require_tensorflow()  # which brings h5py
    with errors_naming(path), importlib.import_module("h5py").File(path, "r") as file:
        if "model_config" not in file.attrs:
            has_weights = "layer_names" in file.attrs or {"layers", "vars"} & set(file)
            raise SamebitsError(ONLY_WEIGHTS if has_weights else "It is HDF5, but no Keras model.")
        version, config = (file.attrs.get(key, "") for key in ("keras_version", "model_config"))
        texts = (one.decode() if isinstance(one, bytes) else one for one in (version, config))
        return _described(path, HDF5, *texts)


def _text_of(file: IO[bytes]) -> str:
    data = file.read(_MAX_CONFIG_BYTES + 1)
    if len(data) > _MAX_CONFIG_BYTES:
        raise SamebitsError(f"Its description is too large: over {_MAX_CONFIG_BYTES:,} bytes.")
    return data.decode()


def _described(path: Path, form: str, version: str, config: str) -> KerasFile:
    has_a_lambda = bool(re.search(r'"__lambda__"|_type":\s*"lambda"', config))
    return KerasFile(path, form, version.startswith("2."), has_a_lambda)
