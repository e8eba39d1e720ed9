"""Muon for the inner convolutions, and Adam for the rest."""

import torch
from torch import Tensor, nn

_MOMENTUM, _DECAY, _ADAM_RATE = 0.95, 0.02, 0.2
_QUINTIC = 3.4445, -4.775, 2.0315  # Jordan et al. (2024); it drives singular values towards 1


class Optimiser:
    """Steps whose rate is a tensor, so that a whole step can be replayed as a CUDA graph."""

    def __init__(self, network: nn.Module) -> None:
        weights = list(network.parameters())
        self.rate = torch.zeros((), device=weights[0].device)
        self._adam_rate = self.rate.clone()
        self.inner: dict[torch.Size, list[Tensor]] = {}  # alike in shape, so stepped together
        for weight in filter(_is_inner, weights):
            self.inner.setdefault(weight.shape, []).append(weight)
        self.momenta = [torch.zeros_like(torch.stack(g).flatten(2)) for g in self.inner.values()]
        rest = [weight for weight in weights if not _is_inner(weight)]
        self.adam = torch.optim.Adam(
            rest, self._adam_rate, (0.9, 0.99), fused=True, capturable=self.rate.is_cuda
        )

    @torch.no_grad()
    def step(self) -> None:
        """Move each weight by its gradient."""
        self._adam_rate.copy_(self.rate * _ADAM_RATE)
        self.adam.step()
        for group, momentum in zip(self.inner.values(), self.momenta, strict=True):
            gradient = torch.stack([weight.grad for weight in group]).flatten(2)
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            move = _orthogonal(gradient.lerp(momentum, _MOMENTUM))
            move = self.rate * (move.view(-1, *group[0].shape) + _DECAY * torch.stack(group))
            for weight, own in zip(group, move, strict=True):
                weight -= own


def _is_inner(weight: Tensor) -> bool:
    return weight.ndim == 4 and min(weight.shape[:2]) >= 16


def _orthogonal(matrices: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT.contiguous() if is_tall else x
