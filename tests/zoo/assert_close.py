"""Judges survey.py's draws as a usual test would. Prints, for each method, kernel and seed, whether
it objects."""

import json
import pickle
import sys
from pathlib import Path

import torch


def is_close(got, want):
    try:
        torch.testing.assert_close(got, want)
    except AssertionError:
        return False
    return True


def is_allclose(got, want):
    return got.shape == want.shape and torch.allclose(got, want, rtol=1e-2, atol=1e-2)


def objects(accepts, draws):
    return not all(
        accepts(*(torch.from_numpy(x.copy()).to(getattr(torch, dtype)) for x in (got, want)))
        for got, dtype, want in draws
    )


if __name__ == "__main__":
    methods = {"assert_close": is_close, "allclose(1e-2)": is_allclose}
    verdicts = {method: {} for method in methods}
    for file in sys.argv[1:]:
        for name, seeds in pickle.loads(Path(file).read_bytes()).items():
            for method, accepts in methods.items():
                verdicts[method][name] = [objects(accepts, draws) for draws in seeds]
    print(json.dumps(verdicts))
