"""The compiled loop that filters a plane down its columns and along its rows in one pass.

Sums are held in registers, and each load serves two outputs.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from bgpipe.kernels import registers
from bgpipe.kernels.jit import helper, kernel

_block_size, _zeros, _load, _store = registers.moves(128)


@helper
def _mix_blocks(
    target: NDArray, to: int, step: int, source: NDArray, at: int, bank: tuple, n: int, size: int
) -> None:
    """Do as `_mix` does, in blocks of this size; the last overlaps the one before."""
    w, starts = bank
    outputs, terms = w.shape  # unsigned indices below spare the test for negative ones
    for pair in range(outputs // 2):
        q = 2 * pair
        for start in range(0, n, size):
            j = min(start, n - size)
            low = high = _zeros(w)
            for t in range(terms):
                block = _load(source, at + j + starts[t], size)
                low = low + block * w[uint64(q), t]
                high = high + block * w[uint64(q + 1), t]
            _store(target, to + q * step + j, size, low)
            _store(target, to + (q + 1) * step + j, size, high)
    q = outputs - 1  # with an odd count, the last output has no partner, so it pairs up blocks
    for start in range(0, n if outputs % 2 else 0, 2 * size):
        j, k = min(start, n - size), min(start + size, n - size)
        left = right = _zeros(w)
        for t in range(terms):
            left = left + _load(source, at + j + starts[t], size) * w[uint64(q), t]
            right = right + _load(source, at + k + starts[t], size) * w[uint64(q), t]
        _store(target, to + q * step + j, size, left)
        _store(target, to + q * step + k, size, right)


@helper
def _mix(
    target: NDArray, to: int, step: int, source: NDArray, at: int, bank: tuple, n: int
) -> None:
    """Set ``target[to + q·step + j]`` to ``Σₜ w[q, t] · source[at + starts[t] + j]``, for j < n."""
    if n < _block_size(source):
        _mix_blocks(target, to, step, source, at, bank, n, n)
    else:  # with a constant size, the masks are compiled away
        _mix_blocks(target, to, step, source, at, bank, n, _block_size(source))


@helper
def _wrap(index: int, n: int) -> int:
    return index if 0 <= index < n else index % n


@helper
def _unzip(lines: NDArray, pairs: NDArray, at: int, width: int) -> None:
    """Make two lines of the even and the odd samples."""
    even, odd = uint64(at), uint64(at + width)
    for j in range(uint64(width)):
        lines[even + j] = pairs[even + j + j]
        lines[odd + j] = pairs[even + j + j + uint64(1)]


@helper
def _zip(target: NDArray, to: int, lines: NDArray, width: int, n: int) -> None:
    """Interleave the first n samples of two lines."""
    for j in range(uint64(n)):
        target[uint64(to) + j + j] = lines[j]
        target[uint64(to) + j + j + uint64(1)] = lines[uint64(width) + j]


@helper
def _wrap_margins(lines: NDArray, at: int, n: int, margin: int) -> None:
    """Continue the n samples at `at` periodically, both ways."""
    for j in range(margin):
        lines[uint64(at - 1 - j)] = lines[uint64(at + n - 1 - j)]
        lines[uint64(at + n + j)] = lines[uint64(at + j)]


@kernel(
    *(
        f"void({real}[::1], {real}[::1], {real}[:, ::1], i8[::1], {real}[:, ::1], i8[::1], "
        "i8[::1], i8, i8)"
        for real in ("f8", "f4")
    )
)
def filter_planes(
    source: NDArray,
    target: NDArray,
    down: NDArray,
    down_shifts: NDArray,
    along: NDArray,
    along_shifts: NDArray,
    layout: NDArray,
    first: int,
    stop: int,
) -> None:
    """Do runs `first` to `stop`, which are the rows of m×n planes, each cut into `pieces`.

    `down` and `along` have a row for each output, and a column for each input channel and shift.
    Filtering down fills a line for each channel, with margins, from which the run is filtered.
    `rows_in` and `rows_out` say whether channels interleave down, and the `pairs` whether along.
    """
    planes, m, n, pieces, margin, rows_in, rows_out, pairs_in, pairs_out = layout
    down_in, along_in = down.shape[1] // down_shifts.size, along.shape[1] // along_shifts.size
    channel, width, wide = planes * m * n, -(-n // pieces) + 2 * margin, 1 + pairs_in
    lines = np.empty(len(down) * along_in * width, source.dtype)
    pairs = np.empty(len(down) * 2 * width, source.dtype)
    rows, columns = np.empty(down.shape[1], np.int64), np.empty(along.shape[1], np.int64)
    for t in range(columns.size):
        columns[t] = t // along_shifts.size * width + margin + along_shifts[t % along_shifts.size]

    for index in range(first, stop):
        row, piece = divmod(index, pieces)
        i, start = row % m, piece * n // pieces
        run = (piece + 1) * n // pieces - start
        for k in range(down_shifts.size):
            shifted = row - i + _wrap(i + down_shifts[k], m)
            for c in range(down_in):
                place = (2 * shifted + c) * n if rows_in else c * channel + shifted * n
                rows[c * down_shifts.size + k] = place * wide

        into = pairs if pairs_in else lines
        for c in range(along_in // wide):
            done, end = (margin, margin + n) if pieces == 1 else (0, run + 2 * margin)
            while done < end:
                j = _wrap(start - margin + done, n)
                to, at = c * width + done * wide, c * down_in * channel + j * wide
                count = min(end - done, n - j)
                _mix(into, to, along_in * width, source, at, (down, rows), count * wide)
                done += count
        for q in range(len(down) if pairs_in else 0):
            _unzip(lines, pairs, 2 * q * width, width)
        for line in range(len(down) * along_in if pieces == 1 else 0):
            _wrap_margins(lines, line * width + margin, n, margin)

        for q in range(len(down)):
            place = start + ((2 * row + q) * n if rows_out else q * channel + row * n)
            into, to, step = (
                (pairs, 0, width) if pairs_out else (target, place, len(down) * channel)
            )
            _mix(into, to, step, lines, q * along_in * width, (along, columns), run)
            if pairs_out:
                _zip(target, 2 * place, pairs, width, run)
