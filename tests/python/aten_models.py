"""Run in an interpreter that has PyTorch: captures what ONNX lacks, and runs the cases."""

import json
import time
import warnings
from pathlib import Path

import opgauge
import torch
from torch import nn
from torch.nn import functional

torch.manual_seed(0)
torch.set_num_threads(1)
facts = {}


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up = nn.Linear(16, 24, bias=False), nn.Linear(16, 24, bias=False)
        self.register_buffer("total", torch.zeros(24))

    def forward(self, x, *, scale):
        y = (functional.silu(self.gate(x).float()).to(x.dtype) * self.up(x)) * scale
        self.total += y.detach().sum((0, 1))
        return y


class Branching(nn.Module):
    def forward(self, x):
        return x.exp() if x.sum() > 0 else x.sin()


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(24, 16), nn.LayerNorm(16)
        self.gated = Gated()

    def forward(self, ids):
        x = self.norm(self.embedding(ids))[None]
        x = functional.scaled_dot_product_attention(x, x, x, is_causal=True)[0]
        return self.gated(x, scale=torch.full([24], 0.5, dtype=x.dtype))


@torch.library.custom_op("mine::slow", mutates_args=())
def slow(x: torch.Tensor) -> torch.Tensor:
    time.sleep(0.1)
    return x.clone()


ids, x = torch.randint(24, (2, 6)), torch.randn(8, 40)
labels = ids.flatten().index_fill(0, torch.tensor(3), -100)
model = Model().bfloat16()
with opgauge.capture() as training:
    functional.cross_entropy(model(ids).flatten(0, 1), labels).backward()
    torch.optim.AdamW(model.norm.parameters(), foreach=True).step()


def awkward():
    functional.batch_norm(x, torch.zeros(40), torch.ones(40), bias=x[0], training=True)
    x[:, ids[0]], x[x > 0.1], x.masked_fill(x < 0, -torch.inf), x.topk(3)
    torch.exp(x, out=torch.empty(0)), torch.native_dropout(x, 0.3, True), x.clone().normal_()


with opgauge.capture() as others:
    awkward()
with opgauge.capture(values=True) as valued:
    functional.batch_norm(x, torch.zeros(40), torch.ones(40), training=True)
    x.clone().sub_(x.flip(0), alpha=3)
with torch.no_grad(), opgauge.capture(modules=[Gated]) as whole:
    model(ids), model(ids)
with torch.no_grad(), opgauge.capture(values=True, modules=model.gated) as whole_valued:
    model(ids)
with (
    warnings.catch_warnings(record=True) as warned,
    opgauge.capture(modules=["Branching", "Absent"]) as lossy,
):
    slow(Branching()(x)).tanh()
facts["warnings"] = [str(warning.message) for warning in warned]

for name, captured in {"training": training, "whole": whole, "lossy": lossy}.items():
    keys = ("cases", "missed", "missed_ms", "module_ms", "expressed", "total_ms")
    facts[name] = {key: getattr(captured, key) for key in keys} | {"text": str(captured)}
Path("facts.json").write_text(json.dumps(facts))


def of_op(captured, start):
    return [case for case in captured if case.get("nodes", [case])[0]["op"].startswith(start)]


gated = of_op(whole, "aten.module")
generated = [*of_op([*training, *others], "aten."), *gated]
stored = [*of_op(valued, "aten."), *of_op(whole_valued, "aten.module")]
stored = [case | {"name": f"stored-{case['name']}"} for case in stored]
opgauge.test(generated, stored, engine="torch", threads=1).save("torch.json")

chosen = ("embedding.", "topk", "native_dropout", "normal_", "native_layer_norm_backward", "exp.")
cases = [case for op in chosen for case in of_op(generated, f"aten.{op}")]
kernels = Path(__file__).with_name("aten_kernels.py")
opgauge.test(cases, gated, engine=kernels, all_variants=True, threads=1).save("mine.json")
