"""Edges of Attention that random cases found."""


def test_a_key_length_beyond_the_keys_is_invalid(opgauge, write_cases):
    inputs = {name: {"dtype": "float32", "shape": [1, 1, 2, 4]} for name in "qkv"}
    inputs["nonpad_kv_seqlen"] = {"dtype": "int64", "shape": [1], "dist": "constant", "value": 3}
    cases = write_cases("ai.onnx.Attention", {"name": "long", "opset": 24, "inputs": inputs})
    run = opgauge("test", cases, "--engine", "reference-cpu")
    assert run.only["status"] == "invalid"
    assert "holds 3, and there are 2 keys" in run.only["reason"]


def test_the_scale_may_be_worked_out_in_float32(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Attention")
        def as_onnx_defines_it(q, k, v):
            root = float(np.sqrt(np.float32(1) / np.sqrt(np.float32(q.shape[-1]))))
            scores = (q * root) @ (k * root).swapaxes(2, 3)
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            return weights / weights.sum(-1, keepdims=True) @ v
    """)
    cases = [
        {
            "name": str(size),
            "inputs": {name: {"dtype": "float64", "shape": [1, 4, 2, size]} for name in "qkv"},
        }
        for size in range(1, 70)
    ]
    run = opgauge("test", write_cases("ai.onnx.Attention", *cases), "--engine", engine)
    assert run.code == 0, run.stdout
