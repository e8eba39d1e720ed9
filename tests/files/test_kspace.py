from pathlib import Path

import nibabel
import numpy as np
import pytest
import pywt.data
from numpy.testing import assert_allclose
from scipy import fft

import bgpipe
from bgpipe import files
from bgpipe.model.sense import centred_fft
from bgpipe.studies.sense.experiment import birdcage

ML = "--method", "ml"


def scan(coils, slices=1):
    """Return images, maps and k-space, the last two as (slice, coil, y, x)."""
    x = np.array([np.roll(pywt.data.camera()[::22, ::13], 3 * k, 1) for k in range(slices)]) * 1.0
    maps = np.array([birdcage(coils, x.shape[1:])] * slices)
    kspace = np.array([centred_fft(m * image) for m, image in zip(maps, x, strict=True)])
    return x, maps, kspace * (np.arange(24) % 2 == 0)[:, None]


def save_cfl(name, values):
    Path(f"{name}.hdr").write_text(f"# Dimensions\n{' '.join(map(str, values.shape))}\n")
    values.astype("c8").ravel("F").tofile(f"{name}.cfl")


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("coils", [4, 32])
def test_the_coils_are_found_even_if_they_outnumber_the_rows(run, axis, coils):
    (x,), (maps,), (kspace,) = scan(coils)
    np.save("k.npy", np.moveaxis(kspace, 0, axis))
    np.save("m.npy", np.moveaxis(maps, 0, axis))
    run("sense", "k.npy", "--maps", "m.npy", "-o", "x.npy", *ML)
    assert_allclose(np.load("x.npy"), x, atol=1e-3)


def test_axes_that_are_unclear_are_asked_for(run, refusal, rng):
    np.save("noise.npy", rng.standard_normal((32, 24, 40)) + 0j)
    assert "--coil-axis" in refusal("sense", "noise.npy", "-o", "x.npy")
    x, maps, kspace = scan(6, 3)
    kspace[2] = x[2] = 0
    np.save("k.npy", kspace)
    np.save("m.npy", maps)
    assert "--coil-axis" in refusal("sense", "k.npy", "-o", "x.npy")
    run(
        "sense",
        "k.npy",
        "--maps",
        "m.npy",
        "--coil-axis",
        "1",
        "--magnitude",
        "-o",
        "x.nii",
        "--plot",
        *ML,
    )
    assert_allclose(nibabel.load("x.nii").get_fdata(), x, atol=1e-3)


@pytest.mark.parametrize("slice_axis", [2, 13])
def test_barts_slices_and_two_sets_of_maps(run, slice_axis):
    x, maps, kspace = scan(6, 3)

    def laid_out(values):
        padded = values.reshape(values.shape + (1,) * 10)
        return np.moveaxis(padded, range(4), (slice_axis, 3, 0, 1))

    save_cfl("k", laid_out(kspace))
    save_cfl("m", np.concatenate([laid_out(maps), 0 * laid_out(maps)], 4))
    assert not run("sense", "k.cfl", "--maps", "m.cfl", "-o", "x.cfl", *ML)["warnings"]
    assert_allclose(files.read(Path("x.cfl")).data, laid_out(x[:, None]), atol=0.01)


def test_a_volume_is_cut_along_its_readout(run):
    x, maps, hybrid = scan(6, 16)
    kspace = fft.fftshift(fft.fft(fft.ifftshift(hybrid, 0), axis=0, norm="ortho"), 0)
    kspace = kspace * (np.abs(np.arange(40) - 20) < 20)  # and the last axis is not whole
    save_cfl("k", np.moveaxis(kspace, 1, 3))
    save_cfl("m", np.moveaxis(maps, 1, 3))
    run("sense", "k.cfl", "--maps", "m.cfl", "-o", "x.npy", "--method", "tikhonov")
    one = bgpipe.sense(hybrid[5] * (np.arange(40) > 0), maps[5], method="tikhonov").x
    assert_allclose(np.load("x.npy")[5], one, atol=0.01 * x.max())
