"""Runs in the peers' own environment, so it imports nothing of earful."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

BERT = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SPACY = "en_core_web_sm"
SETFIT_STEPS = 40
BATCH_TOKENS = 384


def plain_bert():
    """The encoder alone, in fp32, in batches of 32 as they come."""
    tokenizer, bert = AutoTokenizer.from_pretrained(BERT), AutoModel.from_pretrained(BERT)

    @torch.inference_mode()
    def run(texts):
        for low in range(0, len(texts), 32):
            bert(**tokenizer(texts[low : low + 32], padding=True, return_tensors="pt"))

    return run


def tune(folder):
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    bert = AutoModel.from_pretrained(BERT, attn_implementation="eager", add_pooling_layer=False)
    ids, names = torch.ones(2, 8, dtype=torch.int64), ["input_ids", "attention_mask"]
    whole = str(folder / "float.onnx")
    axes = {name: {0: "rows", 1: "columns"} for name in names}
    torch.onnx.export(
        bert,
        (ids, ids),
        whole,
        input_names=names,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    fused = optimize_model(whole, "bert", 12, 768, FusionOptions("bert"), opt_level=0)
    assert fused.get_fused_operator_statistics()["Attention"] == 12
    # The runtime's SkipLayerNormalization is several times slower than the two that it joins.
    for node in fused.get_nodes_by_op_type("SkipLayerNormalization"):
        total = node.output[0] + "_sum"
        steps = [onnx.helper.make_node("Add", node.input[:2], [total])]
        if len(node.input) > 4:
            steps.append(onnx.helper.make_node("Add", [total, node.input[4]], [total + "_biased"]))
        inputs = [steps[-1].output[0], *node.input[2:4]]
        steps.append(
            onnx.helper.make_node("LayerNormalization", inputs, node.output[:1], epsilon=1e-12)
        )
        fused.remove_node(node)
        fused.add_nodes(steps)
    fused.save_model_to_file(whole)
    floats = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(whole, folder / "int8.onnx", extra_options=floats)
    Path(whole).unlink()


def tuned_bert(folder, cores):
    """The encoder alone: fused, dynamic int8, sorted by length, and a stream for each core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        folder / "int8.onnx", options, disabled_optimizers=["SkipLayerNormFusion"]
    )
    tokenizer = AutoTokenizer.from_pretrained(BERT)

    def step(rows):
        ids = np.array([row + [0] * (len(rows[0]) - len(row)) for row in rows])
        session.run(None, {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64)})

    def run(texts):
        rows, batches = sorted(tokenizer(texts).input_ids, key=len, reverse=True), []
        while rows:
            size = max(1, BATCH_TOKENS // len(rows[0]))
            batches.append(rows[:size])
            rows = rows[size:]
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(step, batches))

    return run


def train(folder):
    from datasets import Dataset
    from setfit import AbsaModel, AbsaTrainer, TrainingArguments

    rows = [
        {
            "text": label["text"],
            "span": aspect["term"],
            "label": aspect["polarity"],
            "ordinal": label["text"][: aspect["start"]].count(aspect["term"]),
        }
        for label in json.load(sys.stdin)
        for aspect in label["aspects"]
    ]
    model = AbsaModel.from_pretrained(MINILM, MINILM, spacy_model=SPACY)
    arguments = TrainingArguments(
        str(folder / "work"), max_steps=SETFIT_STEPS, save_strategy="no", report_to="none"
    )
    AbsaTrainer(model, arguments, train_dataset=Dataset.from_list(rows)).train()
    model.save_pretrained(folder / "aspect", folder / "polarity")


def setfit(folder):
    from setfit import AbsaModel

    parts = (str(folder / name) for name in ("aspect", "polarity"))
    return AbsaModel.from_pretrained(*parts, spacy_model=SPACY, device="cpu").predict


def bertopic(_):
    """With its default settings. The time leaves out its imports."""
    from bertopic import BERTopic

    for line in sys.stdin:
        start = time.perf_counter()
        topics, _ = BERTopic(embedding_model=MINILM).fit_transform(json.loads(line))
        print(json.dumps([time.perf_counter() - start, list(map(int, topics))]), flush=True)


def serve(cache, cores):
    answers, sys.stdout = sys.stdout, sys.stderr
    torch.set_num_threads(int(cores))
    loaders = {
        "plain": plain_bert,
        "tuned": lambda: tuned_bert(cache / "tuned-bert", int(cores)),
        "setfit": lambda: setfit(cache / "setfit"),
    }
    systems = {}
    for line in sys.stdin:
        system, texts = json.loads(line)
        if system not in systems:
            systems[system] = loaders[system]()
        start = time.perf_counter()
        found = systems[system](texts)
        print(json.dumps([time.perf_counter() - start, found]), file=answers, flush=True)


if __name__ == "__main__":
    job, folder, *more = sys.argv[1:]
    jobs = {"tune": tune, "train": train, "serve": serve, "bertopic": bertopic}
    jobs[job](Path(folder), *more)
