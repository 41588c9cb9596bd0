"""Small hipDNN graphs of each node type, for test_hipdnn_nodes.py and the engine that it runs."""

import json


class Graph:
    """Tensors are known by name. Those that a node names and nobody declares are virtual."""

    def __init__(self, dtype="float"):
        self.dtype = dtype
        self.tensors = {}
        self.nodes = []

    def tensor(self, names, dims, dtype=None, **keys):
        for name in names.split():
            entry = {"dims": list(dims), "data_type": dtype or self.dtype, **keys}
            self.tensors[name] = {"uid": len(self.tensors), "name": name, **entry}
        return self

    def scalar(self, name, value):
        return self.tensor(name, [1], "float", value=value)

    def node(self, kind, ports, **settings):
        """A port is `port=tensor`, or one word if they have the same name."""
        uids = {}
        for word in ports.split():
            port, _, name = word.partition("=")
            if (name or port) not in self.tensors:
                self.tensor(name or port, [], "unset", virtual=True)
            uids[f"{port}_tensor_uid"] = self.tensors[name or port]["uid"]
        kind = kind if "Attributes" in kind else f"{kind}Attributes"
        self.nodes.append({"type": kind, **uids, **settings})
        return self

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"nodes": self.nodes, "tensors": list(self.tensors.values())}))
        return path


X = [4, 3, 6, 5]
CHANNELS = [1, 3, 1, 1]
CONVOLUTION = {"pre_padding": [1, 0], "post_padding": [0, 2], "stride": [2, 3], "dilation": [1, 2]}
WINDOW = {"window": [3, 2], "stride": [2, 1], "pre_padding": [1, 1], "post_padding": [1, 1]}

ACTIVATIONS = {
    "relu": {},
    "relu-clipped": {"relu_lower_clip": -0.25, "relu_upper_clip": 0.5},
    "relu-leaky": {"relu_lower_clip_slope": 0.125},
    "elu": {"elu_alpha": 1.5},
    "gelu": {},
    "gelu_approx_tanh": {},
    "sigmoid": {},
    "softplus": {"softplus_beta": 2.0},
    "swish": {"swish_beta": 1.75},
    "tanh": {},
}


def activation_backward(dtype, name):
    graph = Graph(dtype).tensor("dy x dx", X)
    mode = name.split("-")[0] + "_bwd"
    return graph.node("Pointwise", "in_0=dy in_1=x out_0=dx", operation=mode, **ACTIVATIONS[name])


def convolution(dtype, kind):
    graph = Graph(dtype).tensor("dy", [2, 6, 4, 3])
    x, w = ("dx", "w") if kind == "Bwd" else ("x", "dw")
    graph.tensor(x, [2, 4, 9, 9]).tensor(w, [6, 2, 3, 2])
    return graph.node(f"Convolution{kind}", f"dy {x} {w}", **CONVOLUTION)


def batchnorm(dtype):
    statistics = "mean inv_variance prev_running_mean prev_running_variance"
    statistics += " next_running_mean next_running_variance"
    graph = Graph(dtype).tensor("x y", X).tensor(f"scale bias {statistics}", CHANNELS, "float")
    graph.scalar("epsilon", 1e-3).scalar("momentum", 0.25)
    ports = f"x y scale bias epsilon momentum {statistics}"
    return graph.node("Batchnorm", ports, peer_stats_tensor_uid=[])


def batchnorm_backward(dtype, saved=""):
    graph = Graph(dtype).tensor("dy x dx", X)
    graph.tensor(f"scale dscale dbias {saved}", CHANNELS, "float")
    return graph.node("BatchnormBackward", f"dy x dx scale dscale dbias {saved}")


def batchnorm_relu_backward(dtype):
    """The inverse variance goes to a forward node and to a backward one."""
    graph = Graph(dtype).tensor("dy x dx", X).tensor("y dz", X, "float", virtual=True)
    graph.tensor("scale bias mean inv_variance dscale dbias", CHANNELS, "float")
    graph.node("BatchnormBackward", "dy=dz x dx scale dscale dbias mean inv_variance")
    graph.node("Pointwise", "in_0=dy in_1=y out_0=dz", operation="relu_bwd")
    return graph.node("BatchnormInference", "x scale bias mean inv_variance y")


def row_norm_backward(dtype, kind, saved, **settings):
    graph = Graph(dtype).tensor("dy x dx", X).tensor("scale dscale dbias", [1, 1, 6, 5])
    graph.tensor(saved, [4, 3, 1, 1], "float")
    return graph.node(f"{kind}Backward", f"dy x dx scale dscale dbias {saved}", **settings)


def resample(dtype, mode, backward=False, padding="neg_inf_pad"):
    x, y = ("dx", "dy") if backward else ("x", "y")
    index = "index" if mode == "maxpool" else ""
    graph = Graph(dtype).tensor(x, X).tensor(y, [4, 3, 3, 6]).tensor(index, [4, 3, 3, 6], "int32")
    kind = "ResampleBwd" if backward else "ResampleFwd"
    return graph.node(kind, f"{x} {y} {index}", resample_mode=mode, padding_mode=padding, **WINDOW)


def sdpa(dtype, backward=False, queries=70, keys=9, mask="", **settings):
    def gradient(names):
        return names if backward else ""

    graph = Graph(dtype).tensor("q " + gradient("dq"), [2, 4, queries, 8])
    graph.tensor("k " + gradient("dk"), [2, 2, keys, 8])
    graph.tensor("v " + gradient("dv"), [2, 2, keys, 6])
    graph.tensor("o " + gradient("do"), [2, 4, queries, 6])
    graph.tensor("stats", [2, 4, queries, 1], "float").tensor(mask, [1, 1, queries, keys])
    ports = f"q k v o stats {mask} " + gradient("do dq dk dv")
    return graph.node("SdpaBackward" if backward else "Sdpa", ports, **settings)


def training_graphs(dtype):
    """Those that need one of the `hipdnn` ops or ConvTranspose, by name."""
    corner = {"right_bound": 1, "diagonal_alignment": "BOTTOM_RIGHT", "queries": 5}
    graphs = {name: activation_backward(dtype, name) for name in ACTIVATIONS}
    for direction, backward in (("forward", False), ("backward", True)):
        graphs |= {
            f"maxpool-{direction}": resample(dtype, "maxpool", backward),
            f"sdpa-causal-{direction}": sdpa(dtype, backward, causal_mask=True),
            f"sdpa-corner-{direction}": sdpa(dtype, backward, attn_scale_value=0.5, **corner),
            f"sdpa-masked-{direction}": sdpa(dtype, backward, queries=7, mask="attn_mask"),
        }
    return graphs | {
        "convolution-data": convolution(dtype, "Bwd"),
        "convolution-weights": convolution(dtype, "Wrw"),
        "batchnorm": batchnorm(dtype),
        "batchnorm-saved": batchnorm_backward(dtype, "mean inv_variance"),
        "batchnorm-unsaved": batchnorm_backward(dtype),
        "batchnorm-relu": batchnorm_relu_backward(dtype),
        "layernorm": row_norm_backward(
            dtype, "Layernorm", "mean inv_variance", normalized_dim_count=2
        ),
        "rmsnorm": row_norm_backward(dtype, "RMSNorm", "inv_rms"),
        "maxpool-zeros": resample(dtype, "maxpool", padding="zero_pad"),
        "average-with-padding": resample(dtype, "avgpool_include_padding", True),
        "average-without-padding": resample(dtype, "avgpool_exclude_padding", True),
    }
