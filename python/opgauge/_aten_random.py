"""PyTorch's random ops: any values are right that the distribution can give."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opgauge._aten import Tensor
from opgauge._aten_calls import base_name

Arguments = Mapping[str, Any]
_MOST_DEVIATIONS = 10
# Of two honest draws, one differs so often from given values, and the other never, once in 2^64.
_TELLING_COUNT = 64


def _require_between(y: Tensor, low: Any, high: Any) -> None:
    # The ends are rounded too.
    reach = torch.finfo(y.dtype).eps if y.is_floating_point() else 0
    wide = y.double()
    is_inside = (wide >= low - reach * abs(low)) & (wide <= high + reach * abs(high))
    assert is_inside.all(), f"the distribution cannot give {wide[~is_inside][0].item()}"


def _bernoulli(_: Arguments, y: Tensor) -> None:
    assert ((y == 0) | (y == 1)).all(), "a value is neither 0 nor 1"


def _uniform(given: Arguments, y: Tensor) -> None:
    _require_between(y, given.get("from", 0), given.get("to", 1))


def _normal(given: Arguments, y: Tensor) -> None:
    mean, deviation = (
        torch.as_tensor(given.get(name, usual), dtype=torch.float64)
        for name, usual in (("mean", 0), ("std", 1))
    )
    _require_between(y, mean - _MOST_DEVIATIONS * deviation, mean + _MOST_DEVIATIONS * deviation)


def _exponential(given: Arguments, y: Tensor) -> None:
    _require_between(y, 0, _MOST_DEVIATIONS**2 / given["lambd"])


def _integers(given: Arguments, y: Tensor) -> None:
    end = given.get("high", given.get("to"))
    _require_between(y, given.get("low", given.get("from", 0)), 2**63 if end is None else end - 1)
    assert (y.double().frac() == 0).all(), "a value is not whole"


def _permutation(given: Arguments, y: Tensor) -> None:
    assert y.sort().values.equal(torch.arange(given["n"]).to(y.dtype)), "it is no permutation"


def _multinomial(given: Arguments, y: Tensor) -> None:
    _require_between(y, 0, given["self"].shape[-1] - 1)
    if given["replacement"] or given["num_samples"] == 1:
        assert (given["self"].gather(-1, y) > 0).all(), "it draws a class whose weight is 0"
    else:
        assert (y.sort().values.diff() > 0).all(), "it draws a class twice"


def _dropout(given: Arguments, y: Tensor, mask: Tensor) -> None:
    kept_share = 1 if given["train"] is False else 1 - given["p"]
    want = given["input"].double() * mask / (kept_share or 1)
    info = torch.finfo(y.dtype)
    # The scale and the product are each rounded, and so is p, to float32, before 1 - p cancels.
    share = 2 * info.eps + 2**-24 / (kept_share or 1)
    is_near = (y.double() - want).abs() <= share * want.abs() + info.tiny
    assert (is_near | ~(want.abs() < info.max)).all(), "it is not the masked and scaled input"


RULES: dict[str, Callable[..., None]] = {
    "bernoulli": _bernoulli,
    "exponential": _exponential,
    "multinomial": _multinomial,
    "native_dropout": _dropout,
    "randperm": _permutation,
    **dict.fromkeys(("rand", "rand_like", "uniform"), _uniform),
    **dict.fromkeys(("randn", "randn_like", "normal"), _normal),
    **dict.fromkeys(("randint", "randint_like", "random"), _integers),
}


def is_random(kernel: Any, attributes: Arguments) -> bool:
    if base_name(kernel) in RULES:
        return True
    names = {formal.name for formal in kernel._schema.arguments}
    switches = names & {"dropout_p", "dropout", "train", "training"}
    is_seeded = torch.Tag.nondeterministic_seeded in kernel.tags
    return is_seeded and all(attributes.get(name) for name in switches)


def check_draw(
    kernel: Any, given: Arguments, got: Sequence[Tensor], want: Sequence[Tensor]
) -> None:
    """Raises AssertionError for what an honest kernel would not give. `want` is such a draw."""
    if got[0].numel() == 0:
        return
    parts = [torch.view_as_real(one) if one.is_complex() else one for one in got]
    RULES[base_name(kernel)](given, *parts)
    drawn, honest = got[-1], want[-1]
    suspects = {"is one constant": drawn.flatten()[0]}
    if isinstance(before := given.get("self"), torch.Tensor) and before.shape == drawn.shape:
        suspects["is its input"] = before
    for fault, values in suspects.items():
        is_fixed = (drawn == values).all() and (honest != values).sum() >= _TELLING_COUNT
        assert not is_fixed, f"it {fault}, and not random"
