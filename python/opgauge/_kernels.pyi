from collections.abc import Callable, Sequence
from typing import Any

from opgauge._region import Region

def unique(
    x: object,
    holds_bfloat16: bool,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: int | None,
    equal_nan: bool,
    sorted: bool,
    threads: int | None,
    consecutive: bool,
    /,
) -> Any: ...
def convert_numpy(
    src: object, from_name: str, out: object, to_name: str, threads: int | None, /
) -> None: ...
def copy_numpy(src: object, out: object, threads: int | None, /) -> Any: ...
def copy_into(src: object, out: object, threads: int | None, /) -> None: ...
def copy_to_new(src: object, threads: int | None, /) -> Any: ...
def unique_on_cuda(
    x: Region,
    stream: int,
    waits: bool,
    allocate: Callable[[int, list[int]], int],
    take_scratch: Callable[[int], tuple[Any, int]] | None,
    /,
    *options: Any,
) -> None: ...
def copy_on_cuda(src: Region, out: Region, stream: int, waits: bool, /) -> None: ...

class CudaMemory:
    address: int
    def __init__(self, device: int, size: int, /) -> None: ...
    def capsule(self, dtype: str, shape: Sequence[int], /) -> object: ...

def nddma_price(fields: dict[str, Any], profile: str, merge: bool, /) -> str: ...
def nddma_plan(fields: dict[str, Any], profile: str, buffer_bytes: int, /) -> str: ...
def nddma_emit_c(
    model: str | None, cycles: float | None, formula: str | None, function: str, /
) -> str: ...
