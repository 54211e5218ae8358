"""The optimisation loop, with checkpoints."""

import logging
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from earful.model.network import Cascade
from earful.model.runtime_torch import autocast
from earful.model.tokens import Array
from earful.model.training.examples import Examples
from earful.model.training.recipe import Recipe

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 180.0
WARM_UP = 0.06


def joint_loss(network: Cascade, examples: Examples, rows: Array, polarity_weight: float) -> Tensor:
    device = network.domains.weight.device
    inputs, targets = examples.batch(rows)
    ids, mask, domain, can_end, can_start, boundaries, last, polarities = (
        torch.from_numpy(array).to(device) for array in (*inputs, *targets)
    )
    with autocast(device):
        hidden = network.encode(ids, mask, domain)
        found, judged = network.boundaries(hidden), network.classify(hidden, last)
    # Sums, not means: a span must weigh the same among short texts as among long ones.
    boundary_loss = functional.binary_cross_entropy_with_logits(
        found.float(),
        boundaries,
        weight=torch.stack([can_start, can_end], -1).float(),
        reduction="sum",
    )
    surprise = -(judged.float().log_softmax(-1) * polarities).sum(-1)
    polarity_loss = (surprise * boundaries[..., 0] * can_start).sum()
    return (boundary_loss + polarity_weight * polarity_loss) / len(rows)


def _optimizer(network: Cascade, recipe: Recipe) -> torch.optim.Optimizer:
    # Frozen word vectors save a third of the optimiser's work, and keep unseen words in step.
    network.encoder.get_input_embeddings().requires_grad_(False)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            in_encoder = name.startswith("encoder.")
            rate = recipe.learning_rate if in_encoder else recipe.head_learning_rate
            groups.setdefault((rate, 0.01 if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": rate, "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=True,
    )


def fit(network: Cascade, examples: Examples, recipe: Recipe, checkpoint: Path) -> None:
    """Train `network` in place, from `checkpoint` where it exists."""
    steps = examples.schedule()
    optimizer = _optimizer(network, recipe)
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
    if network.domains.weight.is_cpu:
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
