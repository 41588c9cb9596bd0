"""Small cases that many tests need."""

ABS = "ai.onnx.Abs"
UNIQUE = "ai.onnx.Unique"


def abs_case(name="small", count=1000, **output):
    return {
        "name": name,
        "inputs": {"x": {"dtype": "float32", "shape": [count]}},
        "outputs": {"y": {"dtype": "float32", "shape": [count], **output}},
    }


def unique_case(name="keys", dtype="int32", outputs=("y",), attrs=None, **tensor):
    tensor = tensor or {"shape": [4096], "dist": "linearMod", "mod": 64}
    return {
        "name": name,
        "attrs": attrs or {},
        "inputs": {"x": {"dtype": dtype, **tensor}},
        "outputs": {key: {"dtype": dtype if key == "y" else "int64"} for key in outputs},
    }
