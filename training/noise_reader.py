"""Train the network that reads the noise: python -m training.noise_reader PICTURES OUTPUT."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from bgpipe.fitting.noise import first_guess
from bgpipe.fitting.noise_spectrum import (
    KNOTS,
    MOST_RATIO,
    QuietSpectrum,
    at_knots,
    blocks_of,
    ring_shares,
)
from bgpipe.model.psfs import rescaled
from training import photographs
from training.detectors import WHITE
from training.measurements import measurement

_GROUPS = 5  # of blocks, by how much of the signal they hold
_WIDTH, _BATCH, _EPOCHS = 128, 256, 30
_NETWORKS = 3  # each errs in its own way on data unlike the examples
_COLOURED = 1.3  # the ratio of densities from which filtered noise is not white
_ABSURD = 25  # the logarithm of a ratio of densities
_pictures = cache(photographs.load)


class Example(NamedTuple):
    """What the network is shown, and the truth as logarithms over the measured density."""

    traits: NDArray
    signal: NDArray  # a row of densities for each group of blocks
    noise: NDArray
    weights: NDArray  # of each knot in the squared error
    is_correlated: bool


def example(folder: Path, seed: int) -> Example | None:
    """Simulate a measurement. Two exposures show its noise, also where that is not additive."""
    rng = np.random.default_rng([0, seed])
    style = "drowned" if seed % 10 == 0 else "awkward" if seed % 4 == 3 else "usual"
    one = measurement(rng, _pictures(folder), rng.random() < 0.4, style)
    y, other, psf = one.expose(), one.expose(), one.psf if rng.random() < 0.7 else None
    if psf is not None and rng.random() < 0.4:
        psf = rescaled(psf, rng.uniform(0.75, 1.25))
    guess, levels = first_guess(y)
    if not (quiet := QuietSpectrum.of(y, guess)):
        return None
    varied = blocks_of(y).samples.any(axis=1)
    mean, noise = (
        blocks_of(np.float32(z)).energies()[varied] / quiet.units for z in (y + other, y - other)
    )
    signal, noise = (mean - noise) / 4, noise / 2
    groups = np.array_split(np.argsort(mean.sum(axis=1) - 2 * noise.sum(axis=1)), _GROUPS)
    signal, noise = (np.array([e[g].mean(axis=0) for g in groups]) for e in (signal, noise))
    if one.noise in (*WHITE, "multiplied"):
        noise[:] = noise[:, 1:].mean(axis=1, keepdims=True)
    total, noise = (at_knots(e, quiet.shape, False) for e in (np.abs(signal + noise), noise))
    signal = np.log(np.maximum(np.exp(total) - np.exp(noise), 0.01 * np.exp(noise)))
    measured, shares = quiet.measured, ring_shares(quiet.shape)
    if np.abs(noise - np.log(measured)).max() > _ABSURD:  # as when an exposure caught no photon
        return None
    return Example(
        quiet.traits(psf, levels),
        signal - np.log(measured),
        noise - np.log(measured),
        shares * measured / (shares @ np.exp(noise).mean(axis=0)),
        np.ptp(noise.mean(axis=0)) > np.log(_COLOURED),
    )


def loss_of(output: Tensor, truth: Example) -> Tensor:
    """Return the error in dB of a Wiener filter that is told this noise, and the reading's own."""
    told, signal, noise = (
        output[:, None, :-1].clamp(max=MOST_RATIO).exp(),
        truth.signal.exp(),
        truth.noise.exp(),
    )
    error = (signal * noise + torch.minimum(told - noise, signal) ** 2) / (signal + noise)
    filtered = 10 * torch.log10((error.mean(1) * truth.weights).sum(1) * 0.95 + 0.05)
    misread = functional.smooth_l1_loss(
        output[:, :-1], noise.mean(1).log(), reduction="none", beta=0.3
    )
    surprise = functional.binary_cross_entropy_with_logits(output[:, -1], truth.is_correlated)
    harm = filtered.relu()  # the result is worse than the data, which counts twice
    return (filtered + harm).mean() + misread.mean() + 2 * surprise


def trained(examples: list[Example], seed: int) -> list[NDArray]:
    """Return each layer's weights, with its biases as a last row."""
    torch.manual_seed(seed)
    data = [torch.tensor(np.array(field, "f4")) for field in zip(*examples, strict=True)]
    sizes = data[0].shape[1], _WIDTH, _WIDTH, _WIDTH, KNOTS.size + 1
    layers = [nn.Linear(*sizes[k : k + 2]) for k in range(len(sizes) - 1)]
    network = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))[:-1]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2, fused=True)
    steps = _EPOCHS * len(examples) // _BATCH
    rate = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.05)
    for _ in range(steps):
        chosen = torch.randint(len(examples), (_BATCH,))
        batch = Example(*(field[chosen] for field in data))
        optimiser.zero_grad()
        loss_of(network(batch.traits + 0.05 * torch.randn_like(batch.traits)), batch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        rate.step()
    return [torch.vstack([a.weight.T, a.bias]).detach().half().numpy() for a in layers]


def main() -> None:
    """Simulate, train, and write the weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder of JPEG files")
    parser.add_argument("output", type=Path, help="an .npz file")
    parser.add_argument("--examples", type=int, default=80000)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        drawn = pool.map(partial(example, options.pictures), range(options.examples), chunksize=100)
        examples = [one for one in drawn if one]
    networks = [trained(examples, seed) for seed in range(_NETWORKS)]
    np.savez(options.output, *map(np.array, zip(*networks, strict=True)))


if __name__ == "__main__":
    main()
