"""An engine for the `hipdnn` ops, whose gradients come from PyTorch's autograd.

Like GPU kernels it computes in float32. With PLANT_BUGS set, each op makes one likely mistake.
"""

import os

import opgauge
import torch
import torch.nn.functional as F

engine = opgauge.Engine("autograd")
BUG = bool(os.environ.get("PLANT_BUGS"))


def gradients(forward, dy, *inputs):
    with torch.enable_grad():
        leaves = [x.detach().clone().requires_grad_() for x in inputs]
        return torch.autograd.grad(forward(*leaves), leaves, dy)


def padded(x, pads, value=0.0):
    top, left, bottom, right = pads
    return F.pad(x, [left, right, top, bottom], value=value)


def relu(x, lower_clip=0.0, upper_clip=torch.inf, lower_slope=0.0):
    return torch.where(x <= lower_clip, lower_slope * x, x.clamp(max=upper_clip))


def activation(forward):
    def backward(dy, x, **settings):
        # The slope is taken at the forward result, in place of the input.
        return gradients(lambda x: forward(x, **settings), dy, x.sigmoid() if BUG else x)

    return backward


def convolve(x, w, pads, strides, dilations, group):
    return F.conv2d(padded(x, pads), w, None, strides, 0, dilations, group)


def data_gradient(dy, w, output_padding, **settings):
    x = torch.zeros(2, 4, 9, 9)
    return gradients(lambda x: convolve(x, w.flip(3) if BUG else w, **settings), dy, x)


def weight_gradient(x, dy, kernel_shape, **settings):
    w = torch.zeros(dy.shape[1], x.shape[1] // settings["group"], *kernel_shape)
    if BUG:  # the last position is left out
        dy = dy.clone()
        dy[-1, :, -1, -1] = 0
    return gradients(lambda w: convolve(x, w, **settings), dy, w)


def batchnorm(x, scale, bias, running_mean, running_variance, epsilon, momentum):
    running = [running_mean.flatten().clone(), running_variance.flatten().clone()]
    y, *saved = torch.native_batch_norm(
        x, scale.flatten(), bias.flatten(), *running, True, momentum, epsilon
    )
    if BUG:  # no correction for the sample's size
        running[1] = running_variance.flatten().lerp(x.var((0, 2, 3), correction=0), momentum)
    return [y, *(value.reshape(scale.shape) for value in (*saved, *running))]


def normalization_gradients(forward, axes, dy, x, scale):
    dx, dscale, dbias = gradients(forward, dy, x, scale, torch.zeros_like(scale))
    if BUG:  # the statistics count as constants
        dx = dy * scale * (x.var(axes, correction=0, keepdim=True) + 1e-5).rsqrt()
    return dx, dscale, dbias


def batchnorm_backward(dy, x, scale, _mean, _inverse, epsilon):
    def forward(x, scale, bias):
        return F.batch_norm(x, None, None, scale.flatten(), bias.flatten(), True, 0, epsilon)

    return normalization_gradients(forward, (0, 2, 3), dy, x, scale)


def layernorm_backward(dy, x, scale, _mean, _inverse, axis, epsilon):
    def forward(x, scale, bias):
        return F.layer_norm(x, x.shape[axis:], scale[0, 0], bias[0, 0], epsilon)

    return normalization_gradients(forward, (2, 3), dy, x, scale)


def rms_norm_backward(dy, x, scale, _inverse, axis):
    def forward(x, scale, bias):
        return F.rms_norm(x, x.shape[axis:], scale[0, 0], 1e-5) + bias

    return normalization_gradients(forward, (2, 3), dy, x, scale)


def resample(x, kernel_shape, strides, pads, zero_padding=0):
    wide = padded(x, pads, 0.0 if zero_padding else -torch.inf)
    y, places = F.max_pool2d(wide, kernel_shape, strides, return_indices=True)
    numbers = padded(torch.arange(x[0, 0].numel()).reshape(x.shape[2:]), pads, -1)
    return y, places if BUG else numbers.flatten()[places]


def resample_backward(dy, index, input_shape, kernel_shape, strides, pads, count_include_pad=0):
    x = torch.zeros(input_shape)
    if index is None:
        counts = bool(count_include_pad) != BUG
        return gradients(
            lambda x: F.avg_pool2d(x, kernel_shape, strides, pads[:2], False, counts), dy, x
        )
    places = index.long().flatten(2)
    if BUG:  # where windows overlap, the last one wins
        return [x.flatten(2).scatter(2, places, dy.flatten(2)).reshape(x.shape)]
    return gradients(lambda x: x.flatten(2).gather(2, places), dy.flatten(2), x)


def sdpa(q, k, v, mask, scale, right_bound=-1, bottom_right=0):
    queries, keys = q.shape[2], k.shape[2]
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * scale + (0 if mask is None else mask)
    if right_bound >= 0:
        diagonal = right_bound + (keys - queries if bottom_right else 0)
        scores = scores.masked_fill(torch.ones(queries, keys).tril(diagonal) == 0, -torch.inf)
    sees_nothing = scores.isneginf().all(-1, keepdim=True)
    weights = scores.masked_fill(sees_nothing, 0).softmax(-1).masked_fill(sees_nothing, 0)
    return weights @ v, scores.amax(-1, True) if BUG else scores.logsumexp(-1, True)


def sdpa_backward(q, k, v, mask, _o, do, _stats, **settings):
    if BUG:  # the last query gives nothing to the keys
        do = do.clone()
        do[:, :, -1] = 0
    return gradients(lambda q, k, v: sdpa(q, k, v, mask, **settings)[0], do, q, k, v)


OPS = {
    "ai.onnx.Cast": lambda x, to: [x],
    "ai.onnx.ConvTranspose": data_gradient,
    "hipdnn.Batchnorm": batchnorm,
    "hipdnn.BatchnormBackward": batchnorm_backward,
    "hipdnn.BatchnormInference": lambda x, scale, bias, mean, inverse: [
        (x - mean) * inverse * scale + bias
    ],
    "hipdnn.ConvolutionWrw": weight_gradient,
    "hipdnn.EluBackward": activation(F.elu),
    "hipdnn.GeluBackward": activation(F.gelu),
    "hipdnn.GeluTanhBackward": activation(lambda x: F.gelu(x, approximate="tanh")),
    "hipdnn.LayernormBackward": layernorm_backward,
    "hipdnn.RMSNormBackward": rms_norm_backward,
    "hipdnn.ReluBackward": activation(relu),
    "hipdnn.ResampleBwd": resample_backward,
    "hipdnn.ResampleFwd": resample,
    "hipdnn.Sdpa": sdpa,
    "hipdnn.SdpaBackward": sdpa_backward,
    "hipdnn.SigmoidBackward": activation(torch.sigmoid),
    "hipdnn.SoftplusBackward": activation(F.softplus),
    "hipdnn.SwishBackward": activation(lambda x, beta: x * torch.sigmoid(beta * x)),
    "hipdnn.TanhBackward": activation(torch.tanh),
}


@engine.kernel("*", tensors="torch")
def run(*inputs, problem, **_attributes):
    values = {
        number: x.float().contiguous() if x.is_floating_point() else x
        for number, x in enumerate(inputs)
        if x is not None
    }
    for node in problem.nodes:
        results = OPS[node.op](*map(values.get, node.inputs), **node.attributes)
        values.update((n, result) for n, result in zip(node.outputs, results) if n >= 0)
    return tuple(
        output and values[len(problem.inputs) + slot].to(getattr(torch, output.dtype))
        for slot, output in enumerate(problem.outputs)
    )
