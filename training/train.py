"""Train the image prior: python -m training.train PICTURES OUTPUT.

It uses a CUDA device if there is one, and resumes from the checkpoint in OUTPUT.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training import photographs
from training.export import export
from training.network import Network
from training.noises import measured
from training.optimiser import Optimiser
from training.scenes import hard_scene, photographic_scene, scene

_WARM_UP, _CHUNK = 200, 250
_pictures = cache(photographs.load)


class Cycle(NamedTuple):
    """One fall of the learning rate to zero."""

    draw: Callable[..., NDArray]
    rate: float
    good_enough: float  # an error, over the noise's variance, lest flat fields outweigh the rest


CYCLES = (
    Cycle(scene, 0.01, 0.003),
    Cycle(hard_scene, 0.005, 0.08),
    Cycle(photographic_scene, 0.004, 0.08),
)


def draw_scenes(cycle: Cycle, folder: Path, count: int, seed: int) -> Tensor:
    """Return clean scenes, the same ones on any number of cores."""
    _pictures(folder)  # before the workers fork, so that they share them
    with ProcessPoolExecutor() as pool:
        chunks = list(pool.map(partial(_chunk, cycle, folder, seed), range(-(-count // _CHUNK))))
    return torch.from_numpy(np.concatenate(chunks))[:, None]


def _chunk(cycle: Cycle, folder: Path, seed: int, index: int) -> NDArray:
    rng = np.random.default_rng([seed, index])
    return np.array([cycle.draw(rng, _pictures(folder)) for _ in range(_CHUNK)])


def loss_on(network: Network, x: Tensor, good_enough: float) -> Tensor:
    """Return the mean over scenes of the squared error in dB, relative to the noise."""
    y, *told = measured(x - x.mean((2, 3), keepdim=True))
    error = y - network(y, *told) - (x - x.mean((2, 3), keepdim=True))
    return 10 * torch.log10(error.square().mean((1, 2, 3)) + good_enough).mean()


def _batch(scenes: Tensor, size: int) -> Tensor:
    """Draw scenes, flipped at random and a little brighter or fainter."""
    x = scenes[torch.randint(len(scenes), (size,), device=scenes.device)]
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
    network: Network, cycle: Cycle, scenes: Tensor, steps: int, batch: int, checkpoint: Path
) -> None:
    """Fit the network, at a rate that falls linearly to zero."""
    first = 0
    if checkpoint.exists():
        first, weights = torch.load(checkpoint, map_location=scenes.device)
        network.load_state_dict(weights)
        torch.manual_seed(torch.initial_seed() + first)
    optimiser = Optimiser(network)

    def step() -> Tensor:
        network.zero_grad()
        loss = loss_on(network, _batch(scenes, batch), cycle.good_enough)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0)
        optimiser.step()
        return loss.detach()

    run, started = _replayable(step) if scenes.is_cuda else step, monotonic()
    total, interval = torch.zeros((), device=scenes.device), max(steps // 20, 1)
    for done in range(first + 1, steps + 1):
        optimiser.rate.fill_(cycle.rate * min((done - first) / _WARM_UP, 1 - (done - 1) / steps))
        total += run()
        if done % interval == 0 or done == steps:
            print(f"{done}: {total / interval:.3f} dB, {monotonic() - started:.0f} s", flush=True)
            torch.save((done, network.state_dict()), draft := checkpoint.with_suffix(".part"))
            draft.replace(checkpoint)
            total.zero_()


def main() -> None:
    """Draw the scenes, train, and write ``learned.onnx``."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder of JPEG files")
    parser.add_argument("output", type=Path, help="a folder for the checkpoint and the network")
    parser.add_argument("--steps", type=int, nargs=3, default=[44000, 26000, 33000])
    for name, default in {"batch": 8, "scenes": 20000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # the first filters must see noise beside a bright star
    network = Network().to(device)
    for k, (cycle, steps) in enumerate(zip(CYCLES, options.steps, strict=True)):
        scenes = draw_scenes(cycle, options.pictures, options.scenes, options.seed + k).to(device)
        train(network, cycle, scenes, steps, options.batch, options.output / f"cycle{k}.pt")
    export(network.cpu(), options.output / "learned.onnx")


if __name__ == "__main__":
    main()
