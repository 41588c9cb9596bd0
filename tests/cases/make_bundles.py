"""Writes the bundles in cases/bundles, with golden outputs that PyTorch computes in float64.

Run it with an interpreter that has PyTorch, after changing a bundle here.
"""

import json
from pathlib import Path

import torch
import torch.nn.functional as F

ROOT = Path(__file__).resolve().parents[2] / "cases" / "bundles"
TYPE_NAMES = {torch.float32: "float", torch.float16: "half", torch.bfloat16: "bfloat16"}
METADATA = {"format_version": 1, "reference_source": "PyTorch, in float64", "seed": 11}


def draw(*shape, low=-1.0, high=1.0, dtype=torch.float32):
    return (low + (high - low) * torch.rand(shape)).to(dtype)


def channels_last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


def node(kind, inputs, outputs, **rest):
    def ports(uids):
        return {f"{name}_tensor_uid": uid for name, uid in uids.items()}

    return {"type": f"{kind}Attributes", "inputs": ports(inputs), "outputs": ports(outputs), **rest}


def pointwise(operation, inputs, output):
    made = node("Pointwise", {f"in_{i}": uid for i, uid in enumerate(inputs)}, {"out_0": output})
    made["inputs"]["operation"] = operation
    return made


def describe(uid, tensor):
    strides = list(tensor.stride())
    dims = list(tensor.shape)
    return {"uid": uid, "dims": dims, "strides": strides, "data_type": TYPE_NAMES[tensor.dtype]}


def write_json(path, document):
    """One line for each entry of a list, which keeps the files short."""
    entries = []
    for key, value in document.items():
        if isinstance(value, list):
            lines = ",\n".join(f"    {json.dumps(item)}" for item in value)
            entries.append(f'  "{key}": [\n{lines}\n  ]')
        else:
            entries.append(f'  "{key}": {json.dumps(value)}')
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def write_blobs(prefix, tensors):
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for uid, tensor in enumerate(tensors):
        memory = tensor.as_strided([tensor.numel()], [1]).view(torch.uint8)
        Path(f"{prefix}{uid}.bin").write_bytes(bytes(memory.tolist()))


def single(folder, name, nodes, tensors, others=()):
    """The tensors' uids are their positions. `others` are virtual or baked, so have no blob."""
    described = [describe(uid, tensor) for uid, tensor in enumerate(tensors)]
    write_json(ROOT / folder / f"{name}.json", {"nodes": nodes, "tensors": [*described, *others]})
    write_json(ROOT / folder / f"{name}.meta.json", METADATA)
    write_blobs(ROOT / folder / f"{name}.tensor", tensors)


def sweep(folder, nodes, cases):
    """Each case is (id, tensors, other values, whether it has blobs)."""
    open_fields = {key: f"${{case.{key}}}" for key in ("dims", "strides", "data_type")}
    tensors = [{"uid": uid, **open_fields} for uid in range(len(cases[0][1]))]
    write_json(ROOT / folder / "graph.template.json", {"nodes": nodes, "tensors": tensors})
    entries = []
    for name, values, others, stored in cases:
        described = [describe(uid, tensor) for uid, tensor in enumerate(values)]
        entries.append({"id": name, "values": {**others, "tensors": described}})
        if stored:
            write_blobs(ROOT / folder / "golden" / name / "tensor", values)
    write_json(ROOT / folder / "sweep.json", {"version": 1, "cases": entries})


def batch_normalization():
    x = channels_last(draw(2, 3, 5, 4))
    mean, scale, bias = (draw(1, 3, 1, 1) for _ in range(3))
    inverse = draw(1, 3, 1, 1, low=0.5, high=3)
    y = channels_last(((x.double() - mean) * inverse * scale + bias).float())
    ports = {"x": 0, "mean": 1, "inv_variance": 2, "scale": 3, "bias": 4}
    nodes = [node("BatchnormInference", ports, {"y": 5})]
    single("quick/Batchnorm", "ChannelsLast", nodes, [x, mean, inverse, scale, bias, y])


def convolution():
    x, w, bias = draw(1, 4, 9, 8), draw(6, 2, 3, 2), draw(1, 6, 1, 1)
    padded = F.pad(x.double(), [0, 1, 2, 1])
    total = F.conv2d(padded, w.double(), stride=(2, 1), dilation=(1, 2), groups=2)
    settings = {"pre_padding": [2, 0], "post_padding": [1, 1], "stride": [2, 1], "dilation": [1, 2]}
    nodes = [
        node("ConvolutionFwd", {"x": 0, "w": 1}, {"y": 4}, parameters=settings),
        pointwise("add", [4, 2], 5),
        pointwise("relu_fwd", [5], 3),
    ]
    joining = [{"uid": uid, "virtual": True} for uid in (4, 5)]
    y = (total + bias).relu().float()
    single("quick/Convolution", "GroupedBiasRelu", nodes, [x, w, bias, y], joining)


def elementwise():
    a, b = draw(2, 3, 4, 5, dtype=torch.bfloat16), draw(1, 3, 1, 5, dtype=torch.bfloat16)
    nodes = [pointwise("mul", [0, 1], 3), pointwise("abs", [3], 2)]
    single("quick/Pointwise", "MulAbs", nodes, [a, b, (a * b).abs()], [{"uid": 3, "virtual": True}])


def matmul():
    def case(name, a, b, stored):
        return name, [a, b, (a.double() @ b.double()).to(a.dtype)], {}, stored

    half = torch.float16
    cases = [
        case("transposed_b", draw(2, 5, 7), draw(2, 3, 7).transpose(1, 2), True),
        case("half", draw(4, 64, 96, dtype=half), draw(4, 96, 48, dtype=half), False),
    ]
    sweep("standard/Matmul", [node("Matmul", {"a": 0, "b": 1}, {"c": 2})], cases)


def rms_normalization():
    x, scale, bias = draw(2, 3, 4, 5), draw(1, 1, 4, 5), draw(1, 1, 4, 5)
    mean_square = x.double().square().mean((2, 3), keepdim=True)
    y = (x / (mean_square + 0.125).sqrt() * scale + bias).float()
    nodes = [node("RMSNorm", {"x": 0, "scale": 1, "bias": 2, "epsilon": 4}, {"y": 3})]
    epsilon = {**describe(4, torch.zeros(1)), "value": 0.125}
    single("quick/RMSNorm", "WithBias", nodes, [x, scale, bias, y], [epsilon])


def attention():
    q, k, v = draw(1, 4, 6, 8), draw(1, 2, 6, 8), draw(1, 2, 6, 8)
    shared = [tensor.double().repeat_interleave(2, dim=1) for tensor in (k, v)]
    o = F.scaled_dot_product_attention(q.double(), *shared, is_causal=True, scale=0.75).float()
    settings = {"causal_mask": True, "attn_scale_value": 0.75}
    nodes = [node("Sdpa", {"q": 0, "k": 1, "v": 2}, {"o": 3}, attributes=settings)]
    single("quick/Sdpa", "CausalGrouped", nodes, [q, k, v, o.contiguous()])


def pooling():
    x = draw(1, 2, 7, 6)
    window = {"kernel_size": 3, "stride": 2, "padding": 1}
    outputs = {
        "maxpool": F.max_pool2d(x.double(), **window),
        "avgpool_include_padding": F.avg_pool2d(x.double(), **window),
        "avgpool_exclude_padding": F.avg_pool2d(x.double(), **window, count_include_pad=False),
    }
    resample = {"type": "ResampleFwdAttributes", "x_tensor_uid": 0, "y_tensor_uid": 1}
    resample |= {"window": [3, 3], "stride": [2, 2], "pre_padding": [1, 1], "post_padding": [1, 1]}
    resample |= {"resample_mode": "${case.attributes.mode}", "padding_mode": "neg_inf_pad"}
    cases = [(m, [x, y.float()], {"attributes": {"mode": m}}, True) for m, y in outputs.items()]
    sweep("quick/Resample", [resample], cases)


if __name__ == "__main__":
    torch.manual_seed(11)
    batch_normalization()
    convolution()
    elementwise()
    matmul()
    rms_normalization()
    attention()
    pooling()
