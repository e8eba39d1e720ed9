"""Coil sensitivities from the calibration block, by ESPIRiT (Uecker et al., 2014)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bgpipe.model.sense import centred_fft

_MIN_BLOCK, _MAX_BLOCK = 8, 32
_SIGNAL = 0.02  # singular values above this share of the largest span the signal
_INSIDE = 0.8  # the eigenvalue from which a pixel counts as part of the body


def calibration_block(mask: NDArray) -> tuple[slice, ...]:
    """Return the fully sampled rectangle at the centre of k-space, grown side by side."""
    bounds = np.array([[n // 2, n // 2 + 1] for n in mask.shape])
    for _ in range(_MAX_BLOCK // 2):
        for axis, side in np.ndindex(2, 2):
            wider = bounds.copy()
            wider[axis, side] += 2 * side - 1
            inside = wider.min() >= 0 and wider[axis, 1] <= mask.shape[axis]
            if inside and mask[tuple(slice(*pair) for pair in wider)].all():
                bounds = wider
    if np.diff(bounds).min() < _MIN_BLOCK:
        raise ValueError(
            "maps were not given, and kspace has no calibration data to estimate them from: its "
            f"centre needs a fully sampled block of at least {_MIN_BLOCK}×{_MIN_BLOCK}"
        )
    return tuple(slice(*pair) for pair in bounds)


def estimate_maps(kspace: NDArray) -> NDArray:
    """Return maps of unit norm over the coils, and zero outside the body.

    The block's patches span a subspace. Projecting on it is, at each pixel, a matrix over the
    coils, whose eigenvector of eigenvalue 1 is the sensitivity there.
    """
    where = (slice(None), *calibration_block(np.asarray(kspace.any(axis=0))))
    block, (coils, ny, nx) = kspace[where], kspace.shape
    side = min(6, min(block.shape[1:]) // 2 - 1)
    patches = np.moveaxis(sliding_window_view(block, (side, side), (1, 2)), 0, 2)
    _, singular, basis = np.linalg.svd(patches.reshape(-1, coils * side**2), full_matrices=False)
    basis = basis[singular > _SIGNAL * singular[0]]
    projector = (basis.T @ basis.conj()).reshape((coils, side, side) * 2)

    lags = np.zeros((2 * side - 1, 2 * side - 1, coils, coils), complex)
    for i, j in np.ndindex(side, side):
        shifted = np.s_[side - 1 - i : 2 * side - 1 - i, side - 1 - j : 2 * side - 1 - j]
        lags[shifted] += projector[..., i, j].transpose(1, 2, 0, 3) / side**2
    down, across = (
        np.exp(2j * np.pi * np.outer(np.arange(n) - n // 2, np.arange(1 - side, side)) / n)
        for n in (ny, nx)
    )

    # Power iteration from the blurred coil images also gives the maps a smooth phase.
    blurred = np.zeros_like(kspace)
    blurred[where] = block * np.outer(*(np.hanning(n + 2)[1:-1] for n in block.shape[1:]))
    maps = np.moveaxis(centred_fft(blurred, inverse=True), 0, -1)[..., None]
    for row in range(ny):
        matrices, vectors = np.tensordot(across, np.tensordot(down[row], lags, 1), 1), maps[row]
        for _ in range(16):
            vectors = matrices @ vectors
            values = np.linalg.norm(vectors, axis=1, keepdims=True)
            vectors /= np.maximum(values, 1e-300)
        maps[row] = vectors * (values > _INSIDE)
    if not maps.any():
        raise ValueError("the calibration block of kspace is too small or too noisy to give maps")
    return np.ascontiguousarray(np.moveaxis(maps[..., 0], -1, 0))
