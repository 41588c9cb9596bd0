"""Run in an interpreter that has PyTorch: captures models, and saves what the tests ask about."""

import contextlib
import json
from pathlib import Path

import opgauge
import torch
from torch import nn
from torch.nn import functional

torch.manual_seed(0)
convolutions = nn.Sequential(
    nn.Conv2d(3, 8, 3, stride=2, padding=(1, 0)),
    nn.BatchNorm2d(8),
    nn.ReLU(inplace=True),
    nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=4, bias=False),
    nn.BatchNorm2d(8, affine=False),
    nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
    nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    nn.Flatten(),
    nn.Linear(72, 10),
    nn.Softmax(1),
).to(memory_format=torch.channels_last)
images = torch.randn(2, 3, 21, 23).to(memory_format=torch.channels_last)
convolutions(images)  # so that the running statistics are not 0 and 1
convolutions.eval()
layer = nn.TransformerEncoderLayer(32, 4, 64, 0.0, batch_first=True).eval()
tokens = torch.randn(2, 6, 32)
padding = torch.arange(6) >= torch.tensor([[6], [4]])
ids = torch.randint(100, 120, (30, 2))


def others():
    q, k = tokens.view(2, 4, 6, 8), tokens.view(2, 2, 12, 8)
    return (
        *torch.unique(ids, return_inverse=True, return_counts=True),
        *torch.unique(ids % 3, dim=0, return_counts=True),
        functional.scaled_dot_product_attention(
            q, k, k, is_causal=True, scale=0.3, enable_gqa=True
        ),
        functional.scaled_dot_product_attention(q, q, q, tokens[0, :, :1]),
        functional.rms_norm(tokens * 1e-4, [32]),
        functional.layer_norm(tokens, [6, 32]),
        functional.conv1d(tokens, tokens[:, :, :4], padding="same"),
        functional.max_pool2d(images[0], 2),
        tokens[:, :1].expand(2, 5, 32).contiguous(),
        tokens.permute(2, 0, 1)[::2].contiguous(),
        (tokens.bfloat16() * 0.1 + 3).abs(),
        torch.add(tokens, tokens, alpha=2).tanh(),
    )


def trained():
    layer.zero_grad()
    layer(tokens).square().sum().backward()
    return [parameter.grad for parameter in layer.parameters()]


MODELS = {
    "convolutions": (torch.no_grad, lambda: [convolutions(images), convolutions(images)]),
    "convolutions-inference": (torch.inference_mode, lambda: [convolutions(images)]),
    "transformer": (contextlib.nullcontext, lambda: [layer(tokens, src_key_padding_mask=padding)]),
    "transformer-fused": (torch.no_grad, lambda: [layer(tokens)]),
    "training": (contextlib.nullcontext, trained),
    "others": (torch.inference_mode, others),
}

facts, everything = {}, []
for name, (mode, model) in MODELS.items():
    with mode():
        plain = model()
        with opgauge.capture(values=True) as valued:
            watched = model()
        with opgauge.capture() as captured:
            model()
    valued.save(f"valued/{name}.json")
    everything += captured
    facts[name] = {
        "unchanged": all(map(torch.equal, plain, watched)),
        "cases": captured.cases,
        "missed": captured.missed,
        "text": str(captured),
    }
opgauge.test(everything, engine="torch", threads=1).save("torch.json")
Path("facts.json").write_text(json.dumps(facts))
