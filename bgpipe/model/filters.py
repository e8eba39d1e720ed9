"""Periodic filter banks along one axis: the kernel under every blur and wavelet transform."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy import uint64
from numpy.typing import ArrayLike, NDArray

from bgpipe.model import threads
from bgpipe.model.jit import helper, kernel

_RUN = 1024  # samples filtered at a time, few enough to stay in the first-level cache


def scratch(size: int, dtype: type = float) -> NDArray:
    """Return an empty array that starts on a cache line, where SIMD loads are fastest."""
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + raw.size - 64].view(dtype)


@dataclass(frozen=True)
class FilterBank:
    """The periodic map ``out[q, i] = Σₜ weight[q, t] · in[channel[q, t], i + shift[q, t]]``.

    Channels are stacked one after the other in memory or, where said to be interleaved, are the
    even and odd samples along the axis. A convolution has one channel in and one out; a wavelet
    analysis step has two interleaved in and two stacked out.
    """

    weight: NDArray
    shift: NDArray
    channel: NDArray
    interleaved_in: bool = False
    interleaved_out: bool = False

    @classmethod
    def of(cls, weights: ArrayLike, shifts: ArrayLike) -> "FilterBank":
        """Make a bank that reads one channel, with a row of `weights` for each output."""
        weight = np.array(weights, dtype=float, ndmin=2)
        shift = np.broadcast_to(shifts, weight.shape).astype(np.int64, order="C")
        return cls(weight, shift, np.zeros_like(shift))

    def transposed(self) -> "FilterBank":
        """Return the adjoint bank."""
        outputs = np.indices(self.channel.shape)[0]
        terms = [self.channel == c for c in range(self.channel.max() + 1)]
        weight, shift, channel = (
            np.array([table[term] for term in terms])
            for table in (self.weight, -self.shift, outputs)
        )
        return FilterBank(weight, shift, channel, self.interleaved_out, self.interleaved_in)

    def run(self, source: NDArray, target: NDArray, shape: tuple[int, ...], axis: int) -> None:
        """Filter flat `source` into flat `target`; `shape` is that of one channel."""
        outer, n, inner = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
        layout = self.weight, self.shift, self.channel, self.interleaved_in, self.interleaved_out
        runs = outer * (n if inner > 1 else -(-n // _RUN))
        if outer * n * inner < threads.LARGE:
            _filter(source, target, outer, n, inner, *layout, 0, runs)
        else:
            threads.each(
                lambda part: _filter(
                    source, target, outer, n, inner, *layout, part.start, part.stop
                ),
                threads.spans(runs, outer * n * inner),
            )


@helper
def _mix(target: NDArray, at: int, source: NDArray, starts: NDArray, w: NDArray, n: int) -> None:
    """Set ``target[at:][:n]`` to ``Σₜ w[t] · source[starts[t]:][:n]``, four terms to a pass."""
    # Unsigned indices spare the test for negative ones, which would stop vectorisation.
    to, count = uint64(at), uint64(n)
    for t in range(0, w.size, 4):
        a, b, c, d = starts[t], starts[t + 1], starts[t + 2], starts[t + 3]
        wa, wb, wc, wd = w[t], w[t + 1], w[t + 2], w[t + 3]
        if t == 0:
            for j in range(count):
                pair = wa * source[a + j] + wb * source[b + j]
                target[to + j] = pair + wc * source[c + j] + wd * source[d + j]
        else:
            for j in range(count):
                pair = target[to + j] + wa * source[a + j] + wb * source[b + j]
                target[to + j] = pair + wc * source[c + j] + wd * source[d + j]


@helper
def _wrap(index: int, n: int) -> int:
    return index if 0 <= index < n else index % n


@helper
def _gather(
    line: NDArray, at: int, count: int, source: NDArray, row: int, first: int, n: int, paired: bool
) -> None:
    """Copy `count` samples of a periodic row; a paired row's odd samples go `count` further on."""
    done, first = 0, _wrap(first, n)
    while done < count:
        run = min(count - done, n - first)
        to = uint64(at + done)
        if paired:
            start, odd = uint64(row + 2 * first), uint64(at + done + count)
            for j in range(uint64(run)):
                line[to + j] = source[start + j + j]
                line[odd + j] = source[start + j + j + uint64(1)]
        else:
            start = uint64(row + first)
            for j in range(uint64(run)):
                line[to + j] = source[start + j]
        done, first = done + run, 0


@kernel(
    *(
        f"void({real}[::1], {real}[::1], i8, i8, i8, f8[:, ::1], i8[:, ::1], i8[:, ::1], b1, b1, "
        "i8, i8)"
        for real in ("f8", "f4")
    )
)
def _filter(
    source: NDArray,
    target: NDArray,
    outer: int,
    n: int,
    inner: int,
    weight: NDArray,
    shift: NDArray,
    channel: NDArray,
    paired_in: bool,
    paired_out: bool,
    first: int,
    stop: int,
) -> None:
    """Do runs `first` to `stop`: rows, or along the last axis, pieces of a row."""
    n_out, n_terms = weight.shape
    w = np.zeros((n_out, -(-n_terms // 4) * 4), source.dtype)
    starts = np.zeros(w.shape, np.uint64)
    low = high = n_in = 0
    for q in range(n_out):
        for t in range(n_terms):
            w[q, t] = weight[q, t]
            low, high = min(low, shift[q, t]), max(high, shift[q, t])
            n_in = max(n_in, channel[q, t] + 1)

    if inner > 1:  # whole rows are contiguous, so they are mixed where they lie
        for index in range(first, stop):
            o, i = divmod(index, n)
            for j in range(0, inner, _RUN):
                for q in range(n_out):
                    for t in range(w.shape[1]):
                        term = min(t, n_terms - 1)
                        row, c = o * n + _wrap(i + shift[q, term], n), channel[q, term]
                        row = 2 * row + c if paired_in else c * outer * n + row
                        starts[q, t] = row * inner + j
                    row = 2 * index + q if paired_out else q * outer * n + index
                    _mix(target, row * inner + j, source, starts[q], w[q], min(_RUN, inner - j))
        return

    # Along the last axis, each run is first unwrapped into a line with its margins.
    width = min(n, _RUN) + high - low
    line = np.empty(n_in * width, source.dtype)
    pairs = np.empty(2 * _RUN, source.dtype)
    for q in range(n_out):
        for t in range(n_terms):
            starts[q, t] = channel[q, t] * width + shift[q, t] - low
    for index in range(first, stop):
        o, piece = divmod(index, -(-n // _RUN))
        i = piece * _RUN
        run = min(_RUN, n - i)
        for c in range(1 if paired_in else n_in):
            row = 2 * o * n if paired_in else (c * outer + o) * n
            _gather(line, c * width, width, source, row, i + low, n, paired_in)
        for q in range(n_out):
            into, at = (pairs, q * _RUN) if paired_out else (target, (q * outer + o) * n + i)
            _mix(into, at, line, starts[q], w[q], run)
        if paired_out:
            to = uint64(2 * (o * n + i))
            for j in range(uint64(run)):
                target[to + j + j] = pairs[j]
                target[to + j + j + uint64(1)] = pairs[uint64(_RUN) + j]
