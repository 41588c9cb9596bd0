from typing import Any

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
    /,
) -> Any: ...
def copy_into(src: object, out: object, threads: int | None, /) -> None: ...
def copy_to_new(src: object, threads: int | None, /) -> Any: ...
def nddma_price(fields: dict[str, Any], profile: str, merge: bool, /) -> str: ...
def nddma_plan(fields: dict[str, Any], profile: str, buffer_bytes: int, /) -> str: ...
def nddma_emit_c(
    model: str | None, cycles: float | None, formula: str | None, function: str, /
) -> str: ...
