"""Periodic, separable filter banks: what every blur and wavelet transform is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.filter_kernel import filter_planes

_RUN = 1024  # samples of a row filtered at a time, few enough to stay in the first-level cache


def scratch(size: int, dtype: type = float) -> NDArray:
    """Return an empty array that starts on a cache line, where SIMD loads are fastest."""
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + raw.size - 64].view(dtype)


@dataclass(frozen=True)
class FilterBank:
    """The periodic map ``out[q, i] = Σ taps[q, c, k] · in[c, i + shifts[k]]``, along one axis.

    Channels are stacked one after the other in memory or, where said to be interleaved, are the
    even and odd samples along the axis. A convolution has one channel in and one out; a wavelet
    analysis step has two interleaved in and two stacked out.
    """

    taps: NDArray
    shifts: NDArray
    interleaved_in: bool = False
    interleaved_out: bool = False

    @classmethod
    def of(cls, filters: ArrayLike, shifts: ArrayLike) -> "FilterBank":
        """Make a bank that reads one channel, with a row of `filters` for each output."""
        return cls(np.array(filters, float, ndmin=2)[:, None], np.array(shifts, np.int64))

    @classmethod
    def decimating(cls, filters: NDArray, first: int) -> "FilterBank":
        """Make the bank ``out[q, i] = Σₖ filters[q, k] · in[2i + first + k]``."""
        shift, phase = np.divmod(first + np.arange(filters.shape[1]), 2)
        taps = np.zeros((len(filters), 2, shift[-1] - shift[0] + 1))
        taps[:, phase, shift - shift[0]] = filters
        return cls(taps, np.arange(shift[0], shift[-1] + 1), interleaved_in=True)

    def transposed(self) -> "FilterBank":
        """Return the adjoint bank."""
        taps = self.taps.swapaxes(0, 1)
        return FilterBank(taps, -self.shifts, self.interleaved_out, self.interleaved_in)

    def gram(self) -> "FilterBank":
        """Return BBᵀ, for this bank B with evenly spaced shifts and stacked outputs."""
        taps = [
            [sum(np.correlate(u, v, "full") for u, v in zip(a, b, strict=True)) for b in self.taps]
            for a in self.taps
        ]
        lags = self.shifts - self.shifts[0]
        return FilterBank(np.array(taps), np.concatenate([-lags[:0:-1], lags]))


def box_mean(values: NDArray, sides: Sequence[int]) -> NDArray:
    """Return the periodic mean over a box with these sides, in float32."""
    banks = [FilterBank.of([1 / n] * n, np.arange(n) - n // 2) for n in sides]
    means = np.empty(values.shape, np.float32)
    source = np.ascontiguousarray(values, np.float32).ravel()
    Separable(banks, values.shape, np.float32)(source, means.ravel())
    return means


_IDENTITY = FilterBank.of([1], [0])


class Separable:
    """A bank along each axis of an array with 1, 2 or 3 axes; the last two take a single pass.

    `shape` is that of one channel. Stacked channels are ordered by their index along the last axis,
    then along the one before. The banks of the last two axes interleave alike.
    """

    def __init__(
        self, banks: Sequence[FilterBank], shape: tuple[int, ...], dtype: type = float
    ) -> None:
        *_, down, along = _IDENTITY, *banks
        *_, planes, m, n = 1, 1, *shape
        inputs, outputs = down.taps.shape[1] * along.taps.shape[1], len(down.taps) * len(along.taps)
        self._across = None
        if len(banks) == 3:  # the first axis is filtered beforehand, with whole planes for rows
            self._n_stacked = 1 if down.interleaved_in else inputs
            plane = m * n * inputs // self._n_stacked
            self._across = Separable([banks[0], _IDENTITY], (planes, plane), dtype)
            planes *= len(banks[0].taps)
        self._n_read = inputs * planes * m * n

        margin = np.abs(along.shifts).max()
        pieces = -(-n // max(_RUN, 8 * margin))
        layout = [planes, m, n, pieces, margin]
        self._tables: list[NDArray] = []
        for bank in (down, along):
            layout += bank.interleaved_in, bank.interleaved_out
            self._tables += bank.taps.astype(dtype, "C").reshape(len(bank.taps), -1), bank.shifts
        self._tables.append(np.array(layout, np.int64))
        self._spans = threads.spans(planes * m * pieces, max(inputs, outputs) * planes * m * n)

    def __call__(self, source: NDArray, target: NDArray) -> None:
        """Filter the front of flat `source` into the front of another flat array."""
        if self._across is not None:
            between = scratch(self._n_read, source.dtype.type)
            for index, part in enumerate(np.split(between, self._n_stacked)):
                self._across(source[index * self._across._n_read :], part)
            source = between
        threads.each(
            lambda runs: filter_planes(source, target, *self._tables, runs.start, runs.stop),
            self._spans,
        )
