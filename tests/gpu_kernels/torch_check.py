"""The kernels on PyTorch's CUDA tensors, against the same on the CPU. Run it on a real device."""

import torch
from opgauge import kernels


def check(to_device, to_host):
    x = torch.randint(-4, 5, (60, 3, 2), generator=torch.Generator().manual_seed(1))
    for dtype, axis in [(torch.int32, None), (torch.bfloat16, 0), (torch.int32, -1)]:
        on_host = x.to(dtype)
        on_device = to_device(on_host).permute(0, 2, 1)
        on_host = on_host.permute(0, 2, 1)
        got = kernels.unique(on_device, True, True, True, axis)
        got += (kernels.unique(on_device, sorted=False), kernels.copy(on_device))
        want = kernels.unique(on_host, True, True, True, axis)
        want += (kernels.unique(on_host, sorted=False), on_host)
        for ours, theirs in zip(got, want):
            assert ours.is_cuda
            assert ours.is_contiguous()
            assert ours.dtype == theirs.dtype
            assert torch.equal(to_host(ours), theirs)


def delayed(tensor):
    """Its values arrive late on the current stream, so work on any other would miss them."""
    ready = tensor.cuda()
    late = torch.zeros_like(ready)
    torch.cuda._sleep(50_000_000)
    return late.copy_(ready)


if __name__ == "__main__":
    for stream in [torch.cuda.default_stream(), torch.cuda.Stream()]:
        with torch.cuda.stream(stream):
            check(delayed, torch.Tensor.cpu)
    print("CUDA tensors from Python: passed")
