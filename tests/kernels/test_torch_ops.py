"""The kernels under autograd and torch.compile."""

HEADING = """
        import torch
        from opgauge.kernels import copy, unique, unique_all, unique_consecutive

        def fails(call, words):
            try:
                call()
            except (RuntimeError, ValueError) as error:
                return words in str(error)
"""


def test_gradients_flow_through_copy_and_a_written_tensor_is_noticed(run_with_torch):
    run_with_torch(
        HEADING
        + """
        w = torch.ones(2, 3, requires_grad=True)
        (copy(w.T).sum() * 10 + copy(w, dtype=torch.bfloat16).sum()).backward()
        assert w.grad.dtype == torch.float32 and (w.grad == 11).all()

        w.grad, canvas = None, torch.zeros(4, 2, dtype=torch.float64)
        for _ in range(2):
            copy(w.T, out=canvas[:3])
        (canvas * 3).sum().backward()
        assert (w.grad == 3).all()

        for source in torch.full((3,), 5.0), torch.full((3,), 5.0).numpy():
            saved = torch.ones(3)
            loss = (w * saved).sum()
            copy(source, out=saved)
            assert fails(loss.backward, "modified by an inplace operation")

        assert fails(lambda: copy(torch.ones(2, 3), out=w), "requires a gradient")
        assert fails(lambda: copy(w, out=torch.ones(4, 2, 3)), "has shape [2, 3]")
        with torch.inference_mode():
            assert copy(w, out=torch.zeros(2, 3)).sum() == 6
        """
    )


def test_the_ops_pass_opcheck_and_compile_whole(run_with_torch):
    run_with_torch(
        HEADING
        + """
        x = torch.randint(3, (20, 2), generator=torch.Generator().manual_seed(0)).float()
        ops = torch.ops.opgauge
        for op, arguments in [
            (ops.unique, (x, True, True, True)),
            (ops.unique, (x, False, True, False, 0)),
            (ops.copy, (x.T.clone().requires_grad_(), torch.float64)),
            (ops.copy_into, (x.T, torch.empty(2, 20))),
        ]:
            torch.library.opcheck(op.default, arguments)

        def model(x, out):
            values, inverse = unique(x, return_inverse=True)
            copy(x.detach().T, out=out)
            runs = unique_consecutive(x, dim=0)
            turned = copy(x.T, dtype=torch.float64)
            return turned * values[inverse].T + runs.sum() + unique_all(x).counts.max()

        results = []
        for function in model, torch.compile(model, fullgraph=True):
            leaf, out = x.clone().requires_grad_(), torch.zeros(2, 20)
            y = function(leaf, out)
            y.sum().backward()
            results.append((y, leaf.grad, out))
        torch.testing.assert_close(*results)
        assert results[1][1].equal(x) and results[1][2].equal(x.T)
        """
    )


def test_compiling_may_come_first_and_torch_last(run_with_torch):
    run_with_torch("""
        from opgauge.kernels import copy
        import torch

        turn = torch.compile(lambda x: copy(x.T) + 1, fullgraph=True, backend="aot_eager")
        assert turn(torch.tensor([[1.0, 2.0]])).tolist() == [[2], [3]]
    """)


def test_more_dtypes_and_runs(run_with_torch):
    run_with_torch(
        HEADING
        + """
        x = torch.tensor([[2, 2], [2, 2], [-1, 0.5], [2, 2]])
        for dtype in torch.float8_e4m3fn, torch.complex64:
            values = unique(x.to(dtype))
            assert values.dtype == dtype and values.tolist() == [-1, 0.5, 2]
        for dim in None, 0, 1:
            theirs = torch.unique_consecutive(x, True, True, dim)
            torch.testing.assert_close(unique_consecutive(x, True, True, dim), theirs)
        y = torch.randn(300, 200).T
        for dtype in torch.bfloat16, torch.float16, torch.float64, torch.float8_e5m2:
            assert copy(y, dtype=dtype).double().equal(y.to(dtype).double()), dtype
        """
    )
