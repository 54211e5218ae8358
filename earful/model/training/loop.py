"""The optimisation loop, with checkpoints."""

import logging
import time
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm
from transformers import PreTrainedModel, get_linear_schedule_with_warmup

from earful.model.networks.base import AspectTargets, Network
from earful.model.networks.point_head import PointTargets
from earful.model.runtimes.torch import autocast
from earful.model.tokens import Array
from earful.model.training.examples import Examples
from earful.model.training.recipe import Recipe

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 180.0
WARM_UP = 0.06


def joint_loss(network: Network, examples: Examples, rows: Array, polarity_weight: float) -> Tensor:
    device = network.domains.weight.device
    inputs, targets = examples.batch(rows)
    ids, mask, domain, can_end, weights, *wanted = (
        torch.from_numpy(array).to(device) for array in (*inputs, examples.weights[rows], *targets)
    )
    with autocast(device):
        hidden = network.encode(ids, mask, domain)
        finding, judging = network.loss(hidden, mask, domain, can_end, AspectTargets(*wanted))
    loss = (weights * (finding + polarity_weight * judging)).sum()
    if network.points:
        marks = (torch.from_numpy(array).to(device) for array in examples.points.batch(rows))
        loss = loss + network.points.loss(hidden.float(), PointTargets(*marks))
    return loss / len(rows)


def _optimizer(network: Network, recipe: Recipe, trained_words: Tensor) -> torch.optim.Optimizer:
    # Frozen word vectors save a third of the optimiser's work, and keep unseen words in step.
    words = network.encoder.get_input_embeddings().weight.requires_grad_(False)
    rates = {"encoder": recipe.learning_rate, "domains": recipe.embedding_learning_rate}
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = rates.get(name.split(".")[0]) or recipe.head_learning_rate
            decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((rate, decay), []).append(parameter)
    if len(trained_words):
        keep = torch.zeros_like(words[:, :1]).index_fill_(0, trained_words.to(words.device), 1)
        words.requires_grad_().register_hook(lambda gradient: gradient * keep)
        groups.setdefault((recipe.head_learning_rate, 0.0), []).append(words)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": rate, "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=True,
    )


def fit(network: Network, examples: Examples, recipe: Recipe, checkpoint: Path) -> None:
    """Train `network` in place, from `checkpoint` where it exists."""
    steps = examples.schedule()
    optimizer = _optimizer(network, recipe, torch.tensor(examples.trained_words))
    scheduler = get_linear_schedule_with_warmup(optimizer, int(WARM_UP * len(steps)), len(steps))
    parts = {"network": network, "optimizer": optimizer, "scheduler": scheduler}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        done = saved["done"]
        log.info("Resuming at step %d of %d.", done, len(steps))

    network.train()
    if network.domains.weight.is_cpu and isinstance(network.encoder, PreTrainedModel):
        network.encoder.set_attn_implementation("eager")  # fused attention has a slow backward pass
    saved_at, smoothed = time.monotonic(), None
    progress = tqdm(steps[done:], "Training", len(steps), initial=done, unit="step", mininterval=5)
    for step, rows in enumerate(progress, done + 1):
        torch.manual_seed(
            recipe.seed * 1_000_003 + step
        )  # dropout must not depend on where a run resumed
        loss = joint_loss(network, examples, rows, recipe.polarity_weight)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        smoothed = loss.item() if smoothed is None else 0.98 * smoothed + 0.02 * loss.item()
        progress.set_postfix(loss=f"{smoothed:.3f}", refresh=False)
        if step == len(steps) or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"done": step} | {name: part.state_dict() for name, part in parts.items()}, partial
            )
            partial.replace(checkpoint)
            saved_at = time.monotonic()
    network.eval()
