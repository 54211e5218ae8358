"""The threads around a runtime, and all of the GPU's runtime that a CPU can run."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import earful
from earful import EarfulError
from earful.ingest.sample import SAMPLE
from earful.model import analyzer as analyzing
from earful.model import cores
from earful.model.labels import read_texts
from earful.model.metrics import score_predictions
from earful.model.runtimes import cuda as runtime_cuda
from earful.model.runtimes.cuda import CudaRuntime
from earful.model.runtimes.torch import pick_device
from earful.model.tokens import ADDRESS, may_hold_address
from earful.types import Label
from tests.support.machine import wait_for
from tests.support.tiny import some_labels

TINY = Path(__file__).with_name("format-1")
TEXTS = [label["text"] for label in some_labels(200)]


def spans(analyzer, texts=TEXTS):
    return [[(a.start, a.end, a.polarity) for a in found] for found in analyzer.analyze(texts)]


@pytest.fixture(scope="module")
def expected():
    found = spans(earful.load(TINY, "cpu"))
    assert all(found)
    return found


@pytest.fixture
def as_on_gpu():
    analyzer = earful.load(TINY, "cpu")
    analyzer._runtime = CudaRuntime(TINY, analyzer.config, torch.device("cpu"))
    return analyzer


def test_chunks_read_side_by_side_keep_their_rows(analyzer, monkeypatch):
    texts = [*read_texts(SAMPLE)[:60], "", "Muy buena aplicación", "👍", "Great camera"]
    whole = spans(analyzer, texts)
    monkeypatch.setitem(analyzing.CHUNK_CHARACTERS, "cpu", 300)
    assert spans(analyzer, texts) == whole
    assert analyzer.score(texts)[-4:-1] == [[], None, []]


def test_other_calls_give_way_to_one_in_a_hurry(expected):
    analyzer = earful.load(TINY, "cpu")
    with ThreadPoolExecutor(1) as pool:
        with cores.hurry():
            other = pool.submit(spans, analyzer)
            wait_for(lambda: cores._turn._waiters)
            assert spans(analyzer) == expected
            assert not other.done()
        assert other.result() == expected


@given(st.lists(st.sampled_from([*"@wW.:/ a", "http", "ww", "://"]), max_size=8).map("".join))
def test_the_quick_look_misses_no_address(text):
    assert may_hold_address(text) or not ADDRESS.search(text)


def test_half_precision_in_padded_shapes_gives_the_same_results(as_on_gpu, expected):
    assert spans(as_on_gpu) == expected
    assert spans(as_on_gpu, TEXTS[:1]) == expected[:1]
    assert spans(as_on_gpu, TEXTS[::-1]) == expected[::-1]  # in the buffers of the first call


def test_shapes_are_few_and_waste_little(as_on_gpu, analyzer):
    runtime, texts = as_on_gpu._runtime, read_texts(SAMPLE) * 7
    runtime.batch_tokens = 16_384
    assert len({runtime.shape(rows, 20) for rows in range(1, 1025)}) == 20
    lengths = analyzer.tokenize(texts, np.zeros(len(texts), int)).lengths
    shapes = [runtime.shape(len(rows), lengths[rows].max()) for rows in runtime.batches(lengths)]
    assert lengths.sum() <= sum(rows * width for rows, width in shapes) < 1.25 * lengths.sum()


def test_a_step_reads_no_value_on_the_host(as_on_gpu):
    """A CUDA graph cannot record one that does, and tensors on `meta` have none to read."""
    inputs = torch.zeros(4, 16, 12, dtype=torch.int32, device="meta")
    network = as_on_gpu._runtime._network.to("meta")
    assert runtime_cuda._forward(network, inputs).shape == (16, 12, 8)


def test_without_graphs_it_goes_on_and_says_so_once(as_on_gpu, expected, caplog):
    refusal = RuntimeError("operation not permitted when stream is capturing")
    as_on_gpu._runtime._record = Mock(side_effect=refusal)
    assert spans(as_on_gpu) == expected
    assert caplog.text.count("without CUDA graphs") == 1


@pytest.mark.parametrize("failure", [RuntimeError, torch.OutOfMemoryError])
def test_no_graph_outlives_a_failed_recording(as_on_gpu, failure):
    runtime, graph = as_on_gpu._runtime, Mock()
    runtime._record = recorder = Mock(side_effect=[graph, failure])
    runtime._step((4, 16, 4))
    with suppress(torch.OutOfMemoryError):
        runtime._step((4, 16, 8))
    assert graph not in [step for _, step in runtime._steps.values()]
    recorder.forget.assert_called_once()


def test_out_of_memory_shrinks_the_batch_and_loses_nothing(as_on_gpu, expected, monkeypatch):
    forward, room = runtime_cuda._forward, 400
    as_on_gpu._runtime.streams = 1

    def cramped(network, inputs):
        if inputs[0].numel() > room:
            raise torch.OutOfMemoryError
        return forward(network, inputs)

    monkeypatch.setattr(runtime_cuda, "_forward", cramped)
    assert spans(as_on_gpu) == expected
    assert as_on_gpu._runtime.batch_tokens <= room
    room = 0
    with pytest.raises(EarfulError, match="no memory"):
        spans(as_on_gpu)


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("no kernel image\nmore")))
    assert pick_device("auto").type == "cpu"
    with pytest.raises(EarfulError, match=r"cannot run on this GPU: no kernel image\.$"):
        pick_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_agrees_with_the_cpu(analyzer):
    texts, on_gpu = read_texts(SAMPLE), earful.load()
    labels = list(map(Label, texts, analyzer.analyze(texts)))
    assert score_predictions(labels, on_gpu.analyze(texts)).f1 > 94
    assert on_gpu.device == "cuda"
    assert on_gpu._runtime.graphs
