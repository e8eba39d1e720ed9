"""Which axes of stored k-space are its coils, its plane and its slices."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.files import Measurement

_BART_COILS, _BART_SETS = 3, 4
_PEAKED = 16.0  # the energy in the middle of an axis of k-space, over that at its ends
_FEW = 4  # an axis that is so many times shorter than the others is no part of the plane


@dataclass(frozen=True)
class Scans:
    """K-space, padded with axes of length 1, and the axes of its coils and of each plane."""

    kspace: NDArray
    coil: int
    plane: tuple[int, int]

    @staticmethod
    def of(source: Measurement, coil: int | None, path: Path) -> "Scans":
        """Find the axes. Those of the plane are the ones whose energy peaks in the middle.

        The coils' axis is `coil` if that is given, BART's usual one, or else the one left over.
        """
        data = padded(source)
        if coil is not None and not -source.data.ndim <= coil < source.data.ndim:
            raise ValueError(
                f"--coil-axis {coil} does not suit {path}, of shape {source.data.shape}"
            )
        is_bart = source.kind == "cfl"
        coil = coil % source.data.ndim if coil is not None else _BART_COILS if is_bart else None
        long = [a for a, n in enumerate(data.shape) if n > 1 and a != coil]
        if len(long) < 2:
            raise ValueError(
                f"{path} must hold a 2-D slice for each coil; its shape is {source.data.shape}"
            )
        power = np.nan_to_num(np.abs(data)) ** 2.0
        candidates = (
            [a for a in long if a < _BART_COILS] if is_bart and coil == _BART_COILS else long
        )
        encoded = (
            candidates if len(candidates) == 2 else [a for a in candidates if _is_peaked(power, a)]
        )
        shortest, *others = sorted(long, key=data.shape.__getitem__)
        has_few = len(long) == 3 and _FEW * data.shape[shortest] <= data.shape[others[0]]
        encoded = (
            others
            if len(encoded) != 2 and has_few and not (coil is not None and len(encoded) == 3)
            else encoded
        )
        rest = [a for a in long if a not in encoded]
        if len(encoded) < 2 or (coil is None and (len(rest) > 1 or len(encoded) > 2)):
            raise ValueError(
                f"{path} has shape {source.data.shape}, and which axes hold its "
                + (
                    "coils is unclear; give --coil-axis"
                    if coil is None
                    else "plane is unclear; is k-space centred?"
                )
            )
        if len(encoded) > 2:  # a volume, whose fully sampled readout is turned into slices
            seen = power.any(axis=coil, keepdims=True)
            readout = next((a for a in encoded if (seen == seen.take([0], a)).all()), None)
            if readout is None or len(encoded) > 3:
                raise ValueError(f"{path} holds 3-D k-space with no fully sampled axis")
            data = fft.fftshift(
                fft.ifft(fft.ifftshift(data, readout), axis=readout, norm="ortho"), readout
            )
            encoded = [a for a in encoded if a != readout]
        if coil is None:
            coil = rest[0] if rest else data.ndim - 1
        first, second = sorted(encoded)
        return Scans(data, coil, (first, second))

    def slices(self, values: NDArray) -> NDArray:
        """Return an array that is laid out as k-space is, as (slice, coil, y, x)."""
        moved = np.moveaxis(values, (self.coil, *self.plane), (-3, -2, -1))
        return moved.reshape(-1, *moved.shape[-3:])

    def maps(self, found: Measurement, path: Path) -> tuple[NDArray, bool]:
        """Return each slice's maps, and whether a second set that holds something was left out."""
        maps, has_more = padded(found), False
        if found.kind == "cfl" and maps.shape[_BART_SETS] > 1:
            maps, second = np.split(maps, [1], _BART_SETS)
            has_more = bool(np.linalg.norm(second) > 0.1 * np.linalg.norm(maps))
        roles = [self.kspace.shape[a] for a in (self.coil, *self.plane)]
        with suppress(ValueError):
            if np.take(maps.shape, (self.coil, *self.plane), mode="clip").tolist() == roles:
                return self.slices(np.broadcast_to(maps, self.kspace.shape)), has_more
        maps = maps.reshape([n for n in maps.shape if n > 1] + [1] * (roles[0] == 1))
        for axis in range(3 if maps.ndim == 3 else 0):  # one slice's, in another layout
            if list((moved := np.moveaxis(maps, axis, 0)).shape) == roles:
                return np.broadcast_to(moved, self.slices(self.kspace).shape), has_more
        raise ValueError(f"the maps in {path}, of shape {found.data.shape}, do not match k-space")

    @property
    def batch(self) -> tuple[int, ...]:
        """The axes of the slices, in an image without its axes of length 1."""
        long = [a for a, n in enumerate(self.image_shape) if n > 1]
        return tuple(k for k, axis in enumerate(long) if axis not in self.plane)

    @property
    def image_shape(self) -> tuple[int, ...]:
        """K-space's shape, with one coil."""
        return tuple(1 if a == self.coil else n for a, n in enumerate(self.kspace.shape))


def padded(source: Measurement) -> NDArray:
    """Return the samples with a last axis of length 1; BART's get all 16 of its axes."""
    data = source.data
    return data.reshape(data.shape + (1,) * (max(16 - data.ndim, 1) if source.kind == "cfl" else 1))


def _is_peaked(power: NDArray, axis: int) -> bool:
    n = power.shape[axis]
    profile = np.moveaxis(power, axis, 0).reshape(n, -1).sum(axis=1)
    is_central = abs(int(profile.argmax()) - n // 2) <= max(n // 8, 1)
    ends = max(profile[: n // 4 + 1].mean(), profile[-1 - n // 4 :].mean())
    return n >= 8 and is_central and bool(profile.max() > _PEAKED * ends)
