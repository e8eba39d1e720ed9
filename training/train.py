"""Train the image prior: python -m training.train PICTURES OUTPUT.

A network learns to denoise, and a copy of it then learns within the deblurring loop. It uses a CUDA
device if there is one, and resumes from the checkpoints in OUTPUT.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from functools import cache, partial
from math import ceil
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from training import photographs
from training.deblurring import Loop, blurred, psf
from training.export import export
from training.network import Network, knots_of
from training.noises import Draws, measured
from training.optimiser import Optimiser
from training.scenes import hard_scene, photographic_scene, scene

_WARM_UP, _CHUNK, _SCENES = 200, 250, 20000
_SHARPENED = 0.13  # the share of the denoised scenes whose noise is as deblurring leaves it
_SIDE = 96  # of the scenes that are deblurred
_pictures = cache(photographs.load)


class Cycle(NamedTuple):
    """One fall of the learning rate to zero."""

    draw: Callable[..., NDArray]
    rate: float
    good_enough: float  # an error, over the noise's variance, lest flat fields outweigh the rest
    steps: int
    batch: int


DENOISING = (
    Cycle(scene, 0.01, 0.003, 44000, 8),
    Cycle(hard_scene, 0.005, 0.08, 26000, 8),
    Cycle(photographic_scene, 0.004, 0.08, 33000, 8),
)
DEBLURRING = Cycle(photographic_scene, 0.002, 0.08, 4500, 3)


def draw(cycle: Cycle, folder: Path, count: int, seed: int) -> list[Tensor]:
    """Return clean scenes and PSFs, the same ones on any number of cores."""
    _pictures(folder)  # before the workers fork, so that they share them
    with ProcessPoolExecutor() as pool:
        chunks = list(pool.map(partial(_chunk, cycle, folder, seed), range(-(-count // _CHUNK))))
    return [torch.from_numpy(np.concatenate(each))[:, None] for each in zip(*chunks, strict=True)]


def _chunk(cycle: Cycle, folder: Path, seed: int, index: int) -> tuple[NDArray, NDArray]:
    rng = np.random.default_rng([seed, index])
    scenes = [cycle.draw(rng, _pictures(folder)) for _ in range(_CHUNK)]
    return np.array(scenes), np.array([psf(rng) for _ in scenes])


def denoising_error(network: Network, scenes: Tensor, size: int) -> Tensor:
    """Return the error on a random batch."""
    x = _batch(scenes, size)
    y, variance, floor, density = measured(x, _SHARPENED)
    return y - network(y, variance, floor, knots_of(density), x.new_zeros(size, 1)) - x


def deblurring_error(loop: Loop, scenes: Tensor, psfs: Tensor, size: int) -> Tensor:
    """Return the error on a random batch, which is less noisy than one that is only denoised."""
    x = _batch(scenes[..., :_SIDE, :_SIDE], size)
    x = x * Draws(x).between(1, 14)
    return loop(*blurred(x, psfs[torch.randint(len(psfs), (size,), device=x.device)])) - x


def _batch(scenes: Tensor, size: int) -> Tensor:
    """Draw scenes of mean 0, flipped at random and a little brighter or fainter."""
    x = scenes[torch.randint(len(scenes), (size,), device=scenes.device)]
    x = x - x.mean((2, 3), keepdim=True)
    draws = torch.rand(4, size, 1, 1, 1, device=x.device)
    x = torch.where(draws[0] < 0.5, x, x.flip(2))
    x = torch.where(draws[1] < 0.5, x, x.flip(3))
    return torch.where(draws[2] < 0.5, x, x.mT) * torch.exp(0.6 * draws[3] - 0.3)


def _replayable(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Record a step as a CUDA graph: launching its many small kernels would take most of it."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


def train(
    network: nn.Module, error: Callable[[int], Tensor], cycle: Cycle, checkpoint: Path
) -> None:
    """Lower the mean over scenes of the squared error in dB, at a rate that falls to zero."""
    first, steps, device = 0, cycle.steps, next(network.parameters()).device
    if checkpoint.exists():
        first, weights = torch.load(checkpoint, map_location=device)
        network.load_state_dict(weights)
        torch.manual_seed(torch.initial_seed() + first)
    optimiser = Optimiser(network)

    def step() -> Tensor:
        network.zero_grad()
        squares = error(cycle.batch).square().mean((1, 2, 3))
        loss = 10 * torch.log10(squares + cycle.good_enough).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 10.0)
        for weight in network.parameters():  # one overflow must not end the run
            weight.grad.nan_to_num_(0, 0, 0)
        optimiser.step()
        return loss.detach()

    run, started = _replayable(step) if device.type == "cuda" else step, monotonic()
    total, interval = torch.zeros((), device=device), max(steps // 20, 1)
    for done in range(first + 1, steps + 1):
        optimiser.rate.fill_(cycle.rate * min((done - first) / _WARM_UP, 1 - (done - 1) / steps))
        total += run()
        if done % interval == 0 or done == steps:
            print(f"{done}: {total / interval:.3f} dB, {monotonic() - started:.0f} s", flush=True)
            torch.save((done, network.state_dict()), draft := checkpoint.with_suffix(".part"))
            draft.replace(checkpoint)
            total.zero_()


def main() -> None:
    """Draw the scenes, train, and write ``denoise.onnx`` and ``deblur.onnx``."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder of JPEG files")
    parser.add_argument("output", type=Path, help="a folder for the checkpoints and the networks")
    parser.add_argument("--effort", type=float, default=1, help="a factor on steps and scenes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # the first filters must see noise beside a bright star
    network = Network().to(device)

    for k, usual in enumerate((*DENOISING, DEBLURRING)):
        cycle = usual._replace(steps=ceil(options.effort * usual.steps))
        count = min(cycle.steps * cycle.batch, ceil(options.effort * _SCENES))
        scenes, psfs = (
            v.to(device) for v in draw(cycle, options.pictures, count, options.seed + k)
        )
        checkpoint = options.output / f"cycle{k}.pt"
        if usual is not DEBLURRING:
            train(network, partial(denoising_error, network, scenes), cycle, checkpoint)
            continue
        export(deepcopy(network).cpu(), options.output / "denoise.onnx")
        loop = Loop(network).to(device).eval()  # which keeps it to full precision
        train(loop, partial(deblurring_error, loop, scenes, psfs), cycle, checkpoint)
        export(network.cpu(), options.output / "deblur.onnx")
        print(f"memory {loop.memory.item():.3g}, first and last stages {loop.ends.exp().tolist()}")


if __name__ == "__main__":
    main()
