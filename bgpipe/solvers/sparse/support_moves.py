"""Gibbs moves that add, remove or swap a coefficient, with nearby amplitudes integrated out.

The grid is cut into tiles. Within a tile, given everything outside it, the active set A has a
closed-form law. With ``ρ = σe²/σx²``, ``G = HᵀH``, ``Σ = (G_AA + ρI)⁻¹`` and b the correlations
with the data that the tile is left to explain, adding j multiplies that law by

    p/(1 − p) · √(ρ/sⱼ) · exp(qⱼ²/2σe²sⱼ),  sⱼ = Gⱼⱼ + ρ − Gⱼ_A Σ G_Aⱼ,  qⱼ = bⱼ − Gⱼ_A Σ b_A.

A move frees one of the k active sites or none, with equal odds, and then draws what takes its
place: any free site, or nothing. Amplitudes are redrawn when the tile is left.

A tile's state is the tuple ``(active, rows, sigma, mean, s, q)``: the members of A, their rows of
G, Σ, the amplitudes' mean Σb_A, and s and q for every site.
"""

# Inside a kernel, np.random is Numba's own generator, of which each thread has one.
# ruff: noqa: NPY002

from math import exp, log, sqrt

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from bgpipe.kernels.jit import helper, kernel

_NEGLIGIBLE = 18.0  # log-odds below the best candidate's


@helper
def _spread(site: int, amount: float, target: NDArray, slots: NDArray, gram: tuple) -> None:
    """Add `amount` times a site's row of G to `target`, through `slots` if there are any."""
    shape, kind, bounds, offsets, values = gram
    n0, n1, n2 = uint64(shape[0]), uint64(shape[1]), uint64(shape[2])
    i0, i1, i2 = uint64(site) // (n1 * n2), uint64(site) // n2 % n1, uint64(site) % n2
    for e in range(uint64(bounds[kind[site]]), uint64(bounds[kind[site] + 1])):
        a, b, c = i0 + offsets[e, 0], i1 + offsets[e, 1], i2 + offsets[e, 2]
        at = (min(a, a - n0) * n1 + min(b, b - n1)) * n2 + min(c, c - n2)  # unsigned, so it wraps
        target[uint64(slots[at]) if slots.size else at] += amount * values[e]


@helper
def _list_sites(index: int, tile: NDArray, origin: NDArray, shape: NDArray, sites: NDArray) -> int:
    """List the sites of a tile, and count them."""
    across, deep = -(-shape[1] // tile[1]), -(-shape[2] // tile[2])
    i, j = index // (across * deep) * tile[0], index // deep % across * tile[1]
    k, n = index % deep * tile[2], 0
    for a in range(i, min(i + tile[0], shape[0])):
        for b in range(j, min(j + tile[1], shape[1])):
            row = ((a + origin[0]) % shape[0] * shape[1] + (b + origin[1]) % shape[1]) * shape[2]
            for c in range(k + origin[2], min(k + tile[2], shape[2]) + origin[2]):
                sites[n] = row + (c if c < shape[2] else c - shape[2])
                n += 1
    return n


@helper
def _combine(out: NDArray, weights: NDArray, rows: NDArray, k: int, n: int) -> None:
    """Set `out` to the weighted sum of the first k rows."""
    for i in range(n):
        out[i] = 0.0
    for a in range(k):
        weight = weights[a]
        for i in range(n):
            out[i] += weight * rows[a, i]


@helper
def _propose(
    state: tuple, k: int, n: int, freed: int, theta: tuple, v: NDArray, weights: NDArray
) -> int:
    """Draw the site that replaces member `freed` (k for none), or −1; leave Σ's row on G in v."""
    active, rows, sigma, mean, s, q = state
    p, ridge, var_e = theta
    pivot = amplitude = 0.0
    if freed < k:
        pivot, amplitude = 1 / sigma[freed, freed], mean[freed] / sigma[freed, freed]
    _combine(v, sigma[min(freed, n - 1)], rows, k if freed < k else 0, n)
    # The odds of freeing a given site fall as the set grows, which this ratio makes up for.
    kept = k - (freed < k)
    prior = log(p / (1 - p) * (kept + 1) / (kept + 2))
    for i in range(n):
        freed_s, freed_q = max(s[i] + pivot * v[i] * v[i], ridge), q[i] + amplitude * v[i]
        weights[i] = prior + freed_q * freed_q / (2 * var_e * freed_s)
    for a in range(k):
        if a != freed:
            weights[active[a]] = -np.inf
    top = 0.0
    for i in range(n):
        top = weights[i] if weights[i] > top else top
    total = exp(-top)
    for i in range(n):
        if weights[i] > top - _NEGLIGIBLE:
            weights[i] = exp(weights[i] - top) / sqrt(max((s[i] + pivot * v[i] * v[i]) / ridge, 1))
            total += weights[i]
        else:
            weights[i] = 0.0
    left = np.random.random() * total
    for i in range(n):
        left -= weights[i]
        if left < 0:
            return i
    return -1


@helper
def _update(
    state: tuple, k: int, n: int, u: NDArray, v: NDArray, pivot: float, step: float
) -> None:
    """Apply the rank-one change along u, where v is u's combination of the k rows."""
    _, _, sigma, mean, s, q = state
    for a in range(k):
        mean[a] += step * u[a]
        for b in range(k):
            sigma[a, b] += pivot * u[a] * u[b]
    for i in range(n):
        s[i] -= pivot * v[i] * v[i]
        q[i] -= step * v[i]


@helper
def _append(state: tuple, k: int, n: int, ridge: float, u: NDArray, v: NDArray) -> None:
    """Let in the site ``active[k]``, whose row of G is already in ``rows[k]``."""
    active, rows, sigma, mean, s, q = state
    j = active[k]
    for a in range(k):
        u[a] = sigma[a, k] = sigma[k, a] = 0.0
        for b in range(k):
            u[a] -= sigma[a, b] * rows[b, j]
    u[k], mean[k], sigma[k, k] = 1.0, 0.0, 0.0
    _combine(v, u, rows, k + 1, n)
    pivot = 1 / max(s[j], ridge)
    _update(state, k + 1, n, u, v, pivot, q[j] * pivot)


@helper
def _drop(state: tuple, k: int, n: int, gone: int, u: NDArray, v: NDArray) -> None:
    """Take a member out, given the v that `_propose` left, and move the last into its place."""
    active, rows, sigma, mean, _, _ = state
    for a in range(k):
        u[a] = sigma[gone, a]
    _update(state, k, n, u, v, -1 / u[gone], -mean[gone] / u[gone])
    last = k - 1
    active[gone], mean[gone] = active[last], mean[last]
    for i in range(n):
        rows[gone, i] = rows[last, i]
    for a in range(k):
        sigma[gone, a] = sigma[last, a]
    for a in range(k):
        sigma[a, gone] = sigma[a, last]


@helper
def _draw_amplitudes(state: tuple, k: int, n: int, var_e: float, out: NDArray) -> None:
    """Draw from N(mean, σe²Σ), conditioning the remaining amplitudes on each one drawn."""
    active, _, sigma, mean, _, _ = state
    for i in range(n):
        out[i] = 0.0
    for a in range(k - 1, -1, -1):
        variance = max(sigma[a, a], 1e-300)
        deviation = sqrt(var_e * variance) * np.random.standard_normal()
        out[active[a]] = mean[a] + deviation
        for b in range(a):
            gain = sigma[a, b] / variance
            mean[b] += gain * deviation
            for c in range(b + 1):
                sigma[b, c] -= gain * sigma[a, c]


_GRAM = "Tuple((i8[::1], i4[::1], i8[::1], u4[:, ::1], f8[::1]))"


@kernel(f"f8[::1](f8[::1], {_GRAM})")
def times(x: NDArray, gram: tuple) -> NDArray:
    """Return Gx, for an x that is mostly zero."""
    product, no_slots = np.zeros(x.size), np.empty(0, np.int32)
    for site in np.flatnonzero(x):
        _spread(site, x[site], product, no_slots, gram)
    return product


@kernel(f"void(f8[::1], f8[::1], f8[::1], f8[::1], {_GRAM}, i8[::1], f8, f8, f8, i8)")
def sweep(
    x: NDArray,
    correlation: NDArray,
    norms: NDArray,
    effort: NDArray,
    gram: tuple,
    tile: NDArray,
    p: float,
    var_x: float,
    var_e: float,
    seed: int,
) -> None:
    """Visit every tile once, keeping ``correlation = Hᵀ(y − Hx)``; all arrays are by site.

    The tiling starts at a random site. On average, a tile gets the moves that `effort` sums to.
    """
    np.random.seed(seed)
    shape, ridge = gram[0], var_e / var_x
    origin, size, n_tiles = np.empty(3, np.int64), 1, 1
    for axis in range(3):
        origin[axis] = np.random.randint(shape[axis])
        size, n_tiles = size * tile[axis], n_tiles * -(-shape[axis] // tile[axis])
    slots, no_slots = np.empty(x.size, np.int32), np.empty(0, np.int32)
    slots[:] = size  # sites outside the tile share a spare slot
    sites, active = np.empty(size, np.int64), np.empty(size, np.int64)
    rows, sigma = np.empty((size, size + 1)), np.empty((size, size))
    s, q, u, v = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    state = active, rows, sigma, np.empty(size), s, q

    for index in range(n_tiles):
        n, moves, held = _list_sites(index, tile, origin, shape, sites), np.random.random(), 0
        for i in range(n):
            moves += effort[sites[i]]
        if moves < 1:
            continue
        for i in range(n):
            slots[sites[i]], s[i], q[i] = i, norms[sites[i]] + ridge, correlation[sites[i]]
        for j in range(n):
            if x[sites[j]] != 0:
                active[held], rows[held] = j, 0.0
                _spread(sites[j], 1.0, rows[held], slots, gram)
                for i in range(n):
                    q[i] += x[sites[j]] * rows[held, i]
                held += 1

        k = 0
        for step in range(held + int(moves)):
            if step >= held:  # the first steps only rebuild the law of the set that the tile holds
                freed = np.random.randint(k + 1)
                j = _propose(state, k, n, freed, (p, ridge, var_e), v, u)
                if freed < k and j == active[freed]:
                    continue
                if freed < k:
                    _drop(state, k, n, freed, u, v)
                    k -= 1
                if j < 0:
                    continue
                active[k], rows[k] = j, 0.0
                _spread(sites[j], 1.0, rows[k], slots, gram)
            _append(state, k, n, ridge, u, v)
            k += 1

        _draw_amplitudes(state, k, n, var_e, u)
        for i in range(n):
            slots[sites[i]] = size
            if u[i] != x[sites[i]]:
                _spread(sites[i], x[sites[i]] - u[i], correlation, no_slots, gram)
                x[sites[i]] = u[i]
