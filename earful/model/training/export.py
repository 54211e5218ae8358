"""Writes the CPU graph of an int8 network. For its large tensors it points at the weights file."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx_ir
import torch
from onnx_ir.passes import common as passes
from torch import Tensor, nn
from transformers import AttentionInterface

from earful.model.folder import GRAPH, WEIGHTS
from earful.model.networks.base import Network
from earful.model.tokens import Inputs

OPSET = 24
INLINE_BYTES = 16_384


def _fused_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **_: Any
) -> tuple[Tensor, None]:
    heads = query.shape[1]
    # The operator splits the heads itself. The exporter drops the reshapes that cancel out.
    query, key, value = (part.transpose(1, 2).flatten(2) for part in (query, key, value))
    # Given each row's length in place of a mask, it takes half the time.
    lengths = (mask == 0).sum((1, 2, 3))
    output = torch.onnx.ops.symbolic(
        "Attention",
        (query, key, value, None, None, None, lengths),
        {"q_num_heads": heads, "kv_num_heads": heads},
        dtype=torch.float32,
        shape=query.shape,
    )
    return output, None


def _point_at_weights(graph: onnx_ir.Graph, folder: Path) -> None:
    with (folder / WEIGHTS).open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
    for name, value in graph.initializers.items():
        tensor = value.const_value
        if name in header and tensor is not None and tensor.nbytes > INLINE_BYTES:
            offset = 8 + size + header[name]["data_offsets"][0]
            value.const_value = onnx_ir.ExternalTensor(
                WEIGHTS,
                offset,
                tensor.nbytes,
                tensor.dtype,
                shape=onnx_ir.Shape(tensor.shape.numpy()),
                name=name,
            )


def write_graph(network: Network, folder: Path) -> None:
    AttentionInterface.register("earful", _fused_attention)
    network.encoder.config._attn_implementation = "earful"
    cells = {0: "rows", 1: "columns"}
    ids = torch.zeros(3, 5, dtype=torch.int64)
    example = (ids, ids == 0, ids[:, 0].clone(), ids == 0)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            example,
            input_names=Inputs._fields,
            dynamic_shapes=(cells, cells, {0: "rows"}, cells),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model
    for step in (
        passes.DeduplicateInitializersPass(size_limit=INLINE_BYTES),
        passes.CommonSubexpressionEliminationPass(),  # query, key and value quantize one input
        passes.RemoveUnusedNodesPass(),
        passes.ClearMetadataAndDocStringPass(),  # stack traces, with local paths
    ):
        step(model)
    _point_at_weights(model.graph, folder)
    (folder / GRAPH).write_bytes(onnx_ir.to_proto(model).SerializeToString())
