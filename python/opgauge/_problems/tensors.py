"""A workload's tensors: drawn, or read from a safetensors file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from opgauge._problems.trial import BadInput, Declined, Json

_STORED_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    "U8": "uint8",
}


def random_tensor(shape: Sequence[int], dtype: Any) -> Any:
    """In the ranges that both benchmarks use."""
    if "float4" in str(dtype):
        raise Declined("random 4-bit inputs are not supported")
    if dtype.is_floating_point:
        values = torch.randn(shape)
        return (values.clamp(-2, 2) if dtype.itemsize == 1 else values).to(dtype)
    if dtype == torch.bool:
        return torch.randint(0, 2, shape).bool()
    limits = torch.iinfo(dtype)
    return torch.randint(max(limits.min, -1024), min(limits.max + 1, 1024), shape, dtype=dtype)


def _located(path: Path, workloads: Path, place: str) -> Path:
    """Paths start at the root of a data set, which is some folder above its workloads."""
    for folder in (*workloads.absolute().parents, Path.cwd()):
        if (folder / path).is_file():
            return folder / path
    raise BadInput(f"{place}: '{path}' is in no folder above {workloads}")


def stored_tensor(given: Json, shape: list[int], dtype: Any, workloads: Path, place: str) -> Any:
    file, key = _located(Path(given["path"]), workloads, place), given["tensor_key"]
    with file.open("rb") as stream:
        start = stream.read(8)
        if start == b"version ":
            raise BadInput(f"{file}: is a Git LFS pointer; fetch it with git lfs pull")
        length = min(int.from_bytes(start, "little"), file.stat().st_size)
        try:
            header = json.loads(stream.read(length))
            if key not in header:
                raise BadInput(f"{place}: {file} has no tensor '{key}'")
            entry = header[key]
            found = f"torch.{_STORED_DTYPES.get(entry['dtype'], entry['dtype'])} {entry['shape']}"
            if found != f"{dtype} {shape}":
                raise BadInput(f"{place}: '{key}' in {file} is {found}, not {dtype} {shape}")
            first, end = entry["data_offsets"]
            stream.seek(8 + length + first)
            data = bytearray(stream.read(end - first))
            flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
            return flat.reshape(shape)
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise BadInput(f"{file}: is no whole safetensors file: {error}") from error
