"""The functions that users call."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from numpy.typing import ArrayLike, NDArray

from bgpipe import methods
from bgpipe.api import checks, large, posing
from bgpipe.fitting.bead import faults, prepared
from bgpipe.model.hierarchy import Samples
from bgpipe.model.noise import Noise
from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem
from bgpipe.solvers.mri.maps import estimate_maps
from bgpipe.solvers.notice import if_slow

_PATH_LENGTH = 25


@if_slow
def denoise(
    y: ArrayLike,
    *,
    method: str = "auto",
    basis: str = "auto",
    levels: int | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    noise: Noise | str = "auto",
    mask: ArrayLike | None = None,
    fill: bool = False,
    **options: Any,
) -> Result:
    """Estimate x from ``y = x + e``, where e is noise.

    Parameters
    ----------
    y : array_like
        Real samples with 1, 2 or 3 axes, besides any batch. A Dask array gives a lazy ``x``.
    method : {"auto", "em", "mmap", "iht", "fista", "mcmc"} or "module:function"
        ``"auto"`` has nothing to tune. ``"em"`` and ``"mmap"`` are the posterior mean and marginal
        MAP of Barbault, Kowalski and Soussen (2022). ``"iht"`` and ``"fista"`` minimise
        ``½‖y − Hc‖² + λR(c)`` over the coefficients c, for R the ℓ0 and the ℓ1 norm, and need
        ``lam=λ``. ``"mcmc"`` is `sample_frame`, and needs ``delta``.
    basis : str
        Where x is sparse: ``"identity"`` for spikes, an orthogonal wavelet of PyWavelets, or one
        of auto's image priors. These are ``"stationary"`` wavelets, the ``"learned"`` network for
        planes, and ``"image"`` for the mix of least estimated risk. ``"auto"`` chooses between
        spikes and an image from the data; for an image, methods other than auto get ``"db4"``.
    levels : int, optional
        The orthogonal wavelet's depth.
    channel_axis : int, optional
        The axis of colours, or of a batch. Slices are restored one by one, but auto restores
        three planes together where they share their detail, as a photograph's colours do.
    axes : str, optional
        A letter for each axis, as in ``"TZCYX"``. X, Y and Z hold the signal, as Q does for an axis
        that is unknown; without any of those, T does. S or C is the `channel_axis`, and every other
        letter is a batch.
    noise : {"auto", "white"} or Noise
        Auto fits shot noise, correlation and clipping, unless it is told that the noise is white
        or is given it. The other methods take it to be white and Gaussian.
    mask : array_like of bool, optional
        True where a sample is bad. NaNs and a masked array's mask mean the same.
    fill : bool
        Whether those samples come back estimated, or as NaN.
    **options
        The method's own, such as ``max_iter``, ``tol``, ``callback`` and ``var_e``: the variance of
        white noise, or an array of each sample's.

    Returns
    -------
    Result
        With ``x`` in the shape and units of `y`, and ``basis`` saying what was chosen.

    Examples
    --------
    >>> t = np.linspace(0, 1, 1000)
    >>> denoise(np.sin(9 * t) + np.random.default_rng(0).normal(0, 0.1, t.size)).basis
    'stationary'
    """
    return large.restore(
        y,
        posing.Setting(None, basis, levels, "periodic", channel_axis, axes, noise),
        mask,
        fill,
        method,
        options,
    )


@if_slow
def deconvolve(
    y: ArrayLike,
    psf: ArrayLike | str,
    *,
    method: str = "auto",
    basis: str = "auto",
    levels: int | None = None,
    boundary: str = "unknown",
    channel_axis: int | None = None,
    axes: str | None = None,
    noise: Noise | str = "auto",
    mask: ArrayLike | None = None,
    fill: bool = False,
    nonnegative: bool | str = "auto",
    **options: Any,
) -> Result:
    """Estimate x from ``y = psf ∗ x + e``, where e is noise.

    Parameters
    ----------
    y, method, basis, levels, channel_axis, axes, noise, mask, fill, **options
        As for `denoise`. Here ``"em"`` is Barbault's Algorithm 1, which fails under a wide blur.
    psf : array_like, "gaussian", "exponential" or "pulse"
        The blur of one channel. Its centre is index ``n // 2`` on each axis, as in
        ``scipy.ndimage.convolve``, and it is not renormalised. Auto corrects it where the data
        clearly ask for that, unless the noise is given. A name has it estimated: a Gaussian with a
        width for each axis or, for traces, a causal rise and decay or any short pulse.
    nonnegative : bool or "auto"
        Whether auto keeps x above its dark level. By default it does unless the data are signed.
    boundary : {"unknown", "periodic"}
        Whether the scene goes on outside the frame, or wraps around.

    Returns
    -------
    Result
        With the ``psf`` that was used, and under spikes their ``baseline``.
    """
    if not (isinstance(nonnegative, bool) or nonnegative == "auto"):
        raise ValueError(f"nonnegative must be True, False or 'auto', not {nonnegative!r}")
    blur = psf if isinstance(psf, str) else checks.samples(psf, "psf")
    setting = posing.Setting(blur, basis, levels, boundary, channel_axis, axes, noise, nonnegative)
    result = large.restore(y, setting, mask, fill, method, options)
    if not isinstance(blur, str) and (found := faults(blur)):
        result.warnings.append(
            f"The PSF {' and '.join(found)}. If it is a picture of a bead or a star, "
            "pass it through prepare_psf first."
        )
    return result


def prepare_psf(bead: ArrayLike, shape: Sequence[int] | None = None) -> NDArray:
    """Turn a picture of a bead or a star into a PSF.

    The median of its outermost pixels is taken off as background. The brightest spot is kept as
    far as it stands out from the noise, and its core's centroid is moved to index ``n // 2``.

    Parameters
    ----------
    bead : array_like
        The picture. The spot may be anywhere, or wrapped around the corners as for an FFT.
    shape : sequence of int, optional
        The data's shape, which the PSF is cropped not to exceed; by default, the picture's own.

    Returns
    -------
    numpy.ndarray
        Non-negative, of odd sizes, and with a sum of 1.
    """
    picture = checks.samples(bead, "bead")
    if shape is not None and len(shape) != picture.ndim:
        raise ValueError(f"bead has {picture.ndim} axes, but shape is {tuple(shape)}")
    return prepared(picture, picture.shape if shape is None else tuple(shape))[0]


@if_slow
def solve(A: Any, y: ArrayLike, *, method: str = "auto", **options: Any) -> Result:
    """Estimate a sparse x from ``y = Ax + e``, where e is white Gaussian noise.

    Parameters
    ----------
    A : array_like, sparse array or LinearOperator
        Real, of shape (M, N). Its columns need not have equal norms.
    y : array_like
        M samples; auto leaves out those that are NaN.
    method, **options
        As for `denoise`.

    Returns
    -------
    Result
        With ``x`` of shape (N,).
    """
    return posing.run([posing.system(A, y, options)], method, options)[0]


@if_slow
def sense(
    kspace: ArrayLike,
    maps: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    method: str = "auto",
    **options: Any,
) -> Result:
    """Estimate a complex image z from multi-coil data ``y = Sz + n``, with ``E[n·nᴴ] = Ψ``.

    Parameters
    ----------
    kspace : array_like
        (coil, y, x): the centred, orthonormal FFT of each coil's image, zero where not sampled.
    maps : array_like, optional
        The coils' sensitivities, of the same shape; by default, from the calibration block.
    noise_cov : array_like, optional
        Ψ, for one sample. By default it is a multiple of the identity, found from the data.
    method : {"auto", "ml", "tikhonov", "tv", "wavelet", "wavelet_tv"} or "module:function"
        None of them needs tuning; docs/sense.md gives their criteria and options.
    **options
        The method's own.

    Returns
    -------
    Result
        With ``x`` of shape (y, x), and zero wherever every map is zero.
    """
    function = methods.load(method, methods.SENSE)
    options = checks.options(options, function, method)
    data = checks.coil_images(kspace, "kspace")
    covariance = None if noise_cov is None else checks.covariance(noise_cov, len(data))
    coils = estimate_maps(data) if maps is None else checks.coil_images(maps, "maps")
    if coils.shape != data.shape:
        raise ValueError(f"maps have shape {coils.shape}, but kspace has {data.shape}")
    result = function(SenseProblem(data, coils, covariance), **options)
    return replace(Result.checked(result, data.shape[1:], is_complex=True), method=method)


@if_slow
def sample_frame(
    y: ArrayLike,
    delta: float,
    *,
    bases: Sequence[str] = ("db4", "db2"),
    levels: int = 2,
    tv: bool = False,
    rng: Any = None,
    **options: Any,
) -> Samples:
    """Sample a signal and the hyperparameters of its frame coefficients, under bounded noise.

    The model is ``‖y − F*x‖∞ ≤ δ``, where F* sums the bases' periodised syntheses. Each band of
    each basis has the density ``∝ exp(−|x|^p/γ)``, with p uniform and ``γ^(1/p)`` log-uniform.

    Parameters
    ----------
    y : array_like
        Real samples with 1 or 2 axes.
    delta : float
        δ, the bound of the uniform noise.
    bases, levels
        The frame: a union of orthogonal wavelets.
    tv : bool
        Adds the factor ``exp(−λ·TV(F*x))``. Then p, γ and λ are empirical-Bayes point estimates.
    rng : int or numpy.random.Generator, optional
        Fixes the result.
    **options
        ``n_sweeps`` for each chain; ``max_sweeps``, up to which they go on until they converge;
        ``chains`` (4), of which each four use a core; ``method``, ``"slice"`` or Chaari's (2011)
        Metropolis-Hastings move, ``"slides"``; the priors' intervals ``exponents`` (0.3 to 3) and
        ``scales`` (1e-6 to 100 times the data's root mean square); and ``callback``.

    Returns
    -------
    Samples
        ``x`` and ``std`` are the signal's posterior mean and standard deviation. ``params`` holds
        the means ``p`` and ``gamma`` and the modes ``p_map`` and ``gamma_map``, of shape
        (basis, band) with bands in the order of ``pywt.wavedec2``. ``converged`` is true if every
        R-hat is at most 1.05 and every effective sample size at least 100.
    """
    function = methods.load("sample", methods.FRAME)
    options = checks.options(options, function, "sample_frame")
    return function(posing.frame_problem(y, delta, bases, levels), tv=tv, rng=rng, **options)


@if_slow
def map_frame(
    y: ArrayLike,
    delta: float,
    *,
    bases: Sequence[str] = ("db4", "db2"),
    levels: int = 2,
    **options: Any,
) -> Result:
    """Minimise ``Σ|x|^p/γ + λ·TV(F*x)`` subject to ``‖y − F*x‖∞ ≤ δ``, by PPXA.

    Parameters
    ----------
    y, delta, bases, levels
        As for `sample_frame`.
    **options
        ``p``, ``gamma`` and ``lam``, such as `sample_frame` estimates. A band with p below 1 gets
        the Laplace law of the same mean modulus, which is convex. By default p is 1, γ is the
        band's mean modulus in the data and λ is 0. Also ``max_iter``, ``tol`` and ``callback``.

    Returns
    -------
    Result
    """
    function = methods.load("map", methods.FRAME)
    options = checks.options(options, function, "map_frame")
    return function(posing.frame_problem(y, delta, bases, levels), **options)


@if_slow
def lambda_path(
    y: ArrayLike,
    lams: Iterable[float] | None = None,
    *,
    psf: ArrayLike | None = None,
    A: Any = None,
    method: str = "iht",
    basis: str = "identity",
    levels: int | None = None,
    boundary: str = "unknown",
    **options: Any,
) -> list[Result]:
    """Minimise ``½‖y − Hc‖² + λR(c)`` at each λ in turn, starting from the last solution.

    Parameters
    ----------
    y, basis, levels, boundary
        As for `deconvolve`.
    lams : iterable of float, optional
        The values of λ, best given from large to small. By default there are 25, ``per_decade``
        (6) to a decade, from where the solution is zero.
    psf, A : optional
        The blur or the matrix. With neither, the problem is denoising.
    method : {"iht", "fista"}
        R is the ℓ0 or the ℓ1 norm.
    **options
        ``max_iter`` and ``tol``, which apply to each λ, and ``per_decade``.

    Returns
    -------
    list of Result
        One for each λ, which is its ``params["lam"]``.
    """
    if A is not None and (psf is not None or basis != "identity"):
        raise ValueError("A is the whole operator, so it takes neither a psf nor a basis")
    function = methods.load(method, methods.PATHS)
    if A is None:
        kernel = None if psf is None else checks.samples(psf, "psf")
        data = checks.samples(y, "y")
        problem, shape = (
            posing.channel_problems(
                data, posing.Setting(kernel, basis, levels, boundary), function
            )[0],
            data.shape,
        )
    else:
        problem = posing.system(A, y, options)
        shape = problem.shape
    path = function(problem, lams, **checks.options(options, function, method))
    results = islice(path, _PATH_LENGTH if lams is None else None)
    return [replace(result, method=method).reshaped(shape) for result in results]
