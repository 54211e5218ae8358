"""Int8 layers: what they store, how the CPU graph runs them, and the way back to floats.

Every scale is fixed at export. Scales taken from each batch would let a comment's result depend on
its neighbours.
"""

import torch
from torch import Tensor, nn

RUNTIME_OPS = "com.microsoft"


def row_scales(weight: Tensor, bits: int) -> Tensor:
    return weight.abs().amax(1).clamp(min=1e-8) / ((1 << bits - 1) - 1)


class Int8Embedding(nn.Module):
    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        self.scale = nn.Buffer(row_scales(layer.weight.detach(), 8))
        self.int8 = nn.Buffer((layer.weight.detach() / self.scale[:, None]).round().to(torch.int8))

    def forward(self, ids: Tensor) -> Tensor:
        rows = nn.functional.embedding(ids, self.int8).float()
        return rows * nn.functional.embedding(ids, self.scale[:, None])


class Int8Linear(nn.Module):
    """Only for export: `forward` names the runtime's operators and computes nothing."""

    def __init__(
        self,
        layer: nn.Linear,
        int8: Tensor,
        scale: Tensor,
        smoothing: Tensor,
        low: float,
        high: float,
    ) -> None:
        """`low` and `high` bound the inputs once `smoothing` has multiplied each channel."""
        super().__init__()
        step = (max(high, 1e-6) - min(low, 0.0)) / 255
        self.int8 = nn.Buffer(int8.T.contiguous())
        self.scale = nn.Buffer(scale)
        self.smoothing = nn.Buffer(smoothing)
        self.bias = layer.bias
        self.step = nn.Buffer(torch.tensor(step))
        self.zero = nn.Buffer(torch.tensor(round(-min(low, 0.0) / step), dtype=torch.uint8))
        # Neighbours in the graph do each other's multiplications, where that costs them nothing.
        self.output_gain = nn.Buffer(torch.ones_like(scale), persistent=False)
        self.smoothed_already = False

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.smoothed_already:
            inputs = inputs * self.smoothing
        quantized = torch.onnx.ops.symbolic(
            "QuantizeLinear", (inputs, self.step, self.zero), dtype=torch.uint8, shape=inputs.shape
        )
        scale = self.scale * self.output_gain
        bias = None if self.bias is None else self.bias * self.output_gain
        return torch.onnx.ops.symbolic(
            f"{RUNTIME_OPS}::MatMulIntegerToFloat",
            (quantized, self.int8, self.step, scale, self.zero, None, bias),
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], len(self.scale)),
            version=1,
        )


class Silu(nn.Module):
    """Only for export. This is the runtime's name for its quick x · sigmoid(x)."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.onnx.ops.symbolic(
            f"{RUNTIME_OPS}::QuickGelu",
            (inputs,),
            {"alpha": 1.0},
            dtype=torch.float32,
            shape=inputs.shape,
            version=1,
        )


def dequantize(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """The float network's state, from that of a network whose layers may be int8."""
    state = dict(stored)
    for layer in [name.removesuffix("int8") for name in stored if name.endswith(".int8")]:
        int8, scale, smoothing, step, _ = (
            state.pop(layer + part, None) for part in ("int8", "scale", "smoothing", "step", "zero")
        )
        assert int8 is not None and scale is not None
        weight = (int8 if step is None else int8.T) * scale[:, None]
        state[layer + "weight"] = weight if smoothing is None else weight * smoothing
    return state
