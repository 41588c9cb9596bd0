from typing import Any

def unique(
    x: object,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: int | None,
    equal_nan: bool,
    sorted: bool,
    threads: int,
    holds_bfloat16: bool,
    /,
) -> Any: ...
