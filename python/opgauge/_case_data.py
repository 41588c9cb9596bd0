"""Cases given as Python data, written as a case file."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from opgauge import _dtypes
from opgauge._dtypes import dtype_name
from opgauge._memory import is_torch_tensor


def storable(array: Any) -> np.ndarray[Any, Any]:
    """A dense copy in one of NumPy's own dtypes, which holds the same values."""
    row = _dtypes.table().get(dtype_name(array.dtype))
    wider = None if row is None or row.is_in_numpy else "float32" if row.kind == "f" else "int8"
    if is_torch_tensor(array):
        array = (array.float() if wider else array).numpy(force=True)
    return np.array(array, wider, order="C")


def stored_data(values: np.ndarray[Any, Any], file: Path, label: str) -> dict[str, Any]:
    """A tensor's `data`: a few values in place, or else a file in a folder beside the case file."""
    if values.size <= 16 and values.dtype.kind != "c":
        listed = values.ravel().tolist()
        return {
            "kind": "values",
            "values": [v if math.isfinite(v) else json.dumps(v) for v in listed],
        }
    path = f"{file.stem}.tensors/{label}.npy"
    (file.parent / path).parent.mkdir(exist_ok=True)
    np.save(file.parent / path, values)
    return {"kind": "file", "path": path}


def _is_array(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic)) or is_torch_tensor(value)


def _with_stored_data(tensor: Any, is_input: bool, file: Path, label: str) -> Any:
    if _is_array(tensor):
        array, tensor = tensor, {"data": tensor}
        if is_input and is_torch_tensor(array) and not array.is_contiguous():
            tensor["strides"] = array.stride()
        elif is_input and isinstance(array, np.ndarray) and not array.flags.c_contiguous:
            tensor["strides"] = [stride // array.itemsize for stride in array.strides]
    if not isinstance(tensor, Mapping) or not _is_array(array := tensor.get("data")):
        return tensor
    values = storable(array)
    if values.dtype.kind not in "biufc":
        raise TypeError(f"a case cannot hold an array of {values.dtype}")
    described = {"dtype": dtype_name(array.dtype), "shape": values.shape}
    return {**described, **tensor, "data": stored_data(values, file, label)}


def _completed(case: Any, number: int, file: Path) -> Any:
    if not isinstance(case, Mapping):
        return case  # the reader says what is wrong with it
    case = {"name": f"case-{number + 1}", **case}
    for side in ("inputs", "outputs"):
        if isinstance(case.get(side), Mapping):
            case[side] = {
                name: _with_stored_data(tensor, side == "inputs", file, f"{number}-{side}-{slot}")
                for slot, (name, tensor) in enumerate(case[side].items())
            }
    return case


def _as_json(value: Any) -> Any:
    if _is_array(value):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    is_numpy_type = isinstance(value, type) and issubclass(value, np.generic)
    if is_numpy_type or isinstance(value, np.dtype) or type(value).__name__ == "dtype":
        return dtype_name(value)
    raise TypeError(f"a case cannot hold {value!r}, which is a {type(value).__name__}")


def write_case_file(contents: Mapping[str, Any], file: Path) -> None:
    """One case to a line, so that a message's line number points at it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    heading = {"version": 1, **{key: value for key, value in contents.items() if key != "cases"}}
    cases = [_completed(case, number, file) for number, case in enumerate(contents["cases"])]
    lines = ",\n".join(f"  {json.dumps(case, default=_as_json)}" for case in cases)
    draft = file.with_name(f".{file.name}.tmp")
    draft.write_text(f'{json.dumps(heading, default=_as_json)[:-1]}, "cases": [\n{lines}\n]}}\n')
    draft.replace(file)
