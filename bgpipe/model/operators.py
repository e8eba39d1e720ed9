"""Real linear operators that write into buffers, so that an iteration allocates nothing."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh

from bgpipe.kernels.filters import scratch


class Operator(LinearOperator):
    """A SciPy ``LinearOperator`` H with in-place products on flat float64 arrays.

    An operator owns its scratch space, so two threads must not share one.
    """

    def __init__(self, n_rows: int, n_columns: int) -> None:
        super().__init__(np.dtype(float), (n_rows, n_columns))

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to Hx."""
        raise NotImplementedError

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to Hᵀy."""
        raise NotImplementedError

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to HᵀHx."""
        self.apply(x, self._image)
        self.apply_adjoint(self._image, out)

    @cached_property
    def squared_norm(self) -> float:
        """‖H‖², the largest eigenvalue of HᵀH, to 1e-4 at worst."""
        size, between = min(self.shape), np.empty(max(self.shape))
        products = self.apply, self.apply_adjoint
        there, back = products if size == self.shape[1] else products[::-1]

        def product(vector: NDArray) -> NDArray:
            there(vector, between)
            back(between, out := np.empty(size))
            return out

        gram = LinearOperator((size, size), product, dtype=float)
        start = np.random.default_rng(0).standard_normal(size)
        if start.size == 1 or not np.any(gram @ start):  # cases that Lanczos refuses
            return float((gram @ start)[0] / start[0])
        # A large blur's top eigenvalues crowd together, and telling them apart would take minutes.
        tol = 1e-10 if size <= 1000 else 1e-4
        return float(eigsh(gram, k=1, v0=start, tol=tol, return_eigenvectors=False)[0])

    @cached_property
    def _image(self) -> NDArray:
        return scratch(self.shape[0])

    def _matvec(self, x: NDArray) -> NDArray:
        return self._allocating(self.apply, x, self.shape[0])

    def _rmatvec(self, y: NDArray) -> NDArray:
        return self._allocating(self.apply_adjoint, y, self.shape[1])

    def _allocating(self, product: Any, vector: NDArray, size: int) -> NDArray:
        if np.iscomplexobj(vector):
            real, imag = (self._allocating(product, v, size) for v in (vector.real, vector.imag))
            return real + 1j * imag
        out = np.empty(size)
        product(np.require(vector, float, ["C", "W", "E"]).ravel(), out)
        return out


class Matrix(Operator):
    """A dense or sparse matrix, or a SciPy or PyLops operator."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(*matrix.shape)
        self.matrix = matrix
        if hasattr(matrix, "matvec"):
            wrapped = aslinearoperator(matrix)
            self._forward, self._backward = wrapped.matvec, wrapped.rmatvec
        else:  # SciPy's wrapper would take longer than a small product
            self._forward, self._backward = matrix.dot, matrix.T.dot

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to Hx."""
        out[:] = self._forward(x)

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to Hᵀy."""
        out[:] = self._backward(y)


class Crop(Operator):
    """Keep the leading `window` of an array of shape `grid`; the identity where they are equal."""

    squared_norm = 1.0

    def __init__(self, grid: tuple[int, ...], window: tuple[int, ...]) -> None:
        super().__init__(prod(window), prod(grid))
        self.grid, self.window = grid, window
        self._kept = tuple(slice(n) for n in window)

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to the window of `x`."""
        out.reshape(self.window)[:] = x.reshape(self.grid)[self._kept]

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to `y` padded with zeros."""
        out[:] = 0
        out.reshape(self.grid)[self._kept] = y.reshape(self.window)


class Product(Operator):
    """The composition ``outer ∘ inner``."""

    def __init__(self, outer: Operator, inner: Operator) -> None:
        super().__init__(outer.shape[0], inner.shape[1])
        self.outer, self.inner = outer, inner
        self._between = scratch(inner.shape[0])
        self._returned = scratch(inner.shape[0])

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to Hx."""
        self.inner.apply(x, self._between)
        self.outer.apply(self._between, out)

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to Hᵀy."""
        self.outer.apply_adjoint(y, self._between)
        self.inner.apply_adjoint(self._between, out)

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to HᵀHx, through the outer factor's own shortcut."""
        self.inner.apply(x, self._between)
        self.outer.apply_normal(self._between, self._returned)
        self.inner.apply_adjoint(self._returned, out)

    @cached_property
    def squared_norm(self) -> float:
        """The product of the factors': exact if `inner` has orthonormal rows, else a bound."""
        return self.outer.squared_norm * self.inner.squared_norm
