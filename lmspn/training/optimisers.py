"""The optimisers that a schedule asks for."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from lmspn.training.presets import Schedule

_MAX_DECAY_PER_STEP = 0.004  # binds on tiny texts, whose epochs are a few steps
_MOMENTUM = 0.95
_UPDATE_SIZE = 0.3  # root mean square, in learning rates; about AdamW's, so one rate serves both
_TINY = 1e-20


def optimisers_for(
    network: nn.Module, schedule: Schedule, steps_per_epoch: int
) -> list[torch.optim.Optimizer]:
    """Between them, they hold each parameter once."""
    rate = schedule.learning_rate
    if schedule.sgd_l2 is not None:
        return [torch.optim.SGD(network.parameters(), rate, weight_decay=schedule.sgd_l2)]
    decay = min(1 / (schedule.decay_epochs * steps_per_epoch), _MAX_DECAY_PER_STEP) / rate
    layers = [m.weight for m in network.modules() if schedule.muon and isinstance(m, nn.Linear)]
    others = [p for p in network.parameters() if not any(p is layer for layer in layers)]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in others if p.dim() > 1]},
        {"params": [p for p in others if p.dim() <= 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, rate, (0.9, 0.99), weight_decay=decay, fused=True)
    return [adam, Muon(layers, rate, decay)] if layers else [adam]


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made nearly orthogonal (Jordan et al., 2024).

    torch's own always works in bf16, which many CPUs only emulate.
    """

    def __init__(self, matrices: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            state = self.state[matrix]
            if not state:
                state["momentum"] = torch.zeros_like(matrix)
            momentum = state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * _UPDATE_SIZE)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Evens out the singular values by three Newton-Schulz steps. The mean square becomes 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    gram = matrix @ matrix.T
    bound = gram.norm().clamp(min=_TINY)  # on the largest singular value's square
    matrix, gram = matrix / bound.sqrt(), gram / bound
    for step in range(3):
        gram = matrix @ matrix.T if step else gram
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix / matrix.square().mean().clamp(min=_TINY).sqrt()
