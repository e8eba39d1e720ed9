import resource
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import imagecodecs
import netCDF4
import nibabel
import numpy as np
import pytest
import soundfile
import xarray as xr
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io
from scipy.io import wavfile

import bgpipe

PLANE = np.random.default_rng(0).normal(272 + 9 * np.tri(40, 48), 1).astype("f4")
SOUND = np.random.default_rng(0).normal(0.5 * np.sin(np.arange(2000) / 20), 0.02)


@pytest.mark.parametrize("read", ["fits", "fits.gz", "fits.fz"])
@pytest.mark.parametrize("written", ["fits", "fits.gz", "fits.fz"])
def test_fits_keeps_every_extension(run, read, written):
    error, bad = np.where(np.tri(40, 48), 2, 1).astype("f4"), np.eye(40, 48, 9, "u2")
    image = fits.CompImageHDU if read == "fits.fz" else fits.ImageHDU
    exact = {"compression_type": "GZIP_1", "quantize_level": 0} if read == "fits.fz" else {}
    fits.HDUList(
        [
            fits.PrimaryHDU(header=fits.Header({"TELESCOP": "HST"})),
            image(PLANE, fits.Header({"CRVAL1": 202.5}), name="SCI", **exact),
            image(error, name="ERR", **exact),
            image(bad, name="DQ"),
            fits.BinTableHDU.from_columns([fits.Column("t", "D", array=[1.5])], name="TIMES"),
        ]
    ).writeto(f"a.{read}")
    options = "--error-variable", "err", "--mask-variable", "DQ"
    run("denoise", f"a.{read}", "-o", f"b.{written}", *options)
    with fits.open(f"b.{written}") as file:
        assert [hdu.name for hdu in file] == ["PRIMARY", "SCI", "ERR", "DQ", "TIMES"]
        assert (file[0].header["TELESCOP"], file[1].header["CRVAL1"]) == ("HST", 202.5)
        assert "bgpipe" in str(file[1].header["HISTORY"])
        assert_allclose(file[1].data, bgpipe.denoise(PLANE, var_e=error**2, mask=bad).x, rtol=1e-6)
        assert_array_equal(file["ERR"].data, error)
        assert_array_equal(file["DQ"].data, bad)
        assert file["TIMES"].data["t"] == [1.5]
    assert Path(f"b.{written}").read_bytes().startswith(b"\x1f\x8b") == written.endswith("gz")


@pytest.mark.parametrize("written", ["fits", "fits.gz", "fits.fz"])
def test_a_plain_array_becomes_fits(run, written):
    np.save("a.npy", PLANE)
    run("denoise", "a.npy", "-o", f"b.{written}")
    assert_allclose(fits.getdata(f"b.{written}"), bgpipe.denoise(PLANE).x, rtol=1e-6)


def test_netcdf_gaps_groups_and_attributes(run):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.title, file.comment = "Sea surface", "of the file"
        for name, size in zip(("lat", "lon"), PLANE.shape, strict=True):
            file.createDimension(name, size)
            file.createVariable(name, "f8", name)[:] = np.arange(size) / 2
        variable = file.createGroup("level2").createVariable("sst", "f4", ("lat", "lon"))
        variable.setncatts({"valid_min": np.float32(200), "units": "K", "comment": "its own"})
        variable[:35] = PLANE[:35]
        variable[3, 4] = -5
    expected = PLANE.astype(float)
    expected[35:] = expected[3, 4] = np.nan
    run("denoise", "a.nc", "-o", "b.nc")
    stored = xr.load_dataset("b.nc")
    assert_allclose(stored.x, bgpipe.denoise(expected).x)
    assert (stored.title, stored.comment, stored.x.units) == ("Sea surface", "of the file", "K")
    assert_array_equal(stored.lon, np.arange(48) / 2)


def test_netcdf_bytes_have_no_default_fill_and_time_is_a_batch(run):
    movie = np.array([PLANE - 24] * 5).clip(0, 255).astype("u1")
    xr.Dataset({"v": (("time", "r", "c"), movie)}).to_netcdf("a.nc")
    summary = run("denoise", "a.nc", "-o", "b.nc")
    assert (summary["missing"], summary["batch"]["axes"]) == (0, "T")
    assert xr.load_dataset("b.nc").var_e.dims == ("time",)


def test_matlab_structs_and_a_row_psf_for_a_column(run, refusal):
    io.savemat("a.mat", {"run": {"note": "x", "raw": {"v": SOUND[:, None]}, "gain": 2}})
    io.savemat("psf.mat", {"h": (psf := bgpipe.gaussian_psf(1, 1))})
    run("deconvolve", "a.mat", "--psf", "psf.mat", "-o", "b.mat")
    stored = io.loadmat("b.mat", simplify_cells=True)["run"]["raw"]["v"]
    assert_allclose(stored, bgpipe.deconvolve(SOUND, psf).x)

    with h5py.File("c.mat", "w", userblock_size=512) as file:
        file["scan/image"], file["scan/dark"] = PLANE.T, PLANE.T * 0
    with Path("c.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert "scan.image (40, 48)" in refusal("denoise", "c.mat", "-o", "d.npy")
    run("denoise", "c.mat", "-o", "d.npy", "--variable", "scan.image")
    assert_allclose(np.load("d.npy"), bgpipe.denoise(PLANE).x)


@pytest.mark.parametrize(("peak", "scale"), [(1, 255), (200, 1), (1e-4, None), (1e9, None)])
def test_floats_fill_a_png(run, peak, scale):
    np.save("a.npy", y := (PLANE - 268) / 16 * peak)
    summary = run("denoise", "a.npy", "-o", "b.png")
    stored = imagecodecs.imread("b.png")
    assert summary["scale"] == pytest.approx(scale or np.iinfo(stored.dtype).max / y.max())
    assert_allclose(stored, bgpipe.denoise(y).x * summary["scale"], atol=0.51)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW", "ALAW"])
@pytest.mark.parametrize("dtype", [None, "uint8", "int16", "int32", "float32"])
def test_a_sound_keeps_its_loudness(run, subtype, dtype):
    soundfile.write("a.wav", SOUND, 8000, subtype)
    run("denoise", "a.wav", "-o", "b.wav", *(("--dtype", dtype) if dtype else ()))
    assert_allclose(soundfile.read("b.wav")[0], bgpipe.denoise(SOUND).x, atol=0.02)


@pytest.mark.parametrize("dtype", ["i2", "i8", "f8"])
def test_an_array_of_16_bit_sound_is_not_deafening(run, dtype):
    np.save("a.npy", (SOUND * 2**15).astype(dtype))
    assert run("denoise", "a.npy", "-o", "b.wav")["scale"] == 2**-15


@pytest.mark.parametrize("declared", [0xFFFFFFFF, 0x7FFFF000, 0])
def test_a_streamed_wav_is_read_to_its_end(run, declared):
    wavfile.write("a.wav", 8000, samples := (SOUND * 2**15).astype("i2"))
    raw = bytearray(Path("a.wav").read_bytes())
    raw[4:8] = raw[40:44] = struct.pack("<I", declared)
    Path("a.wav").write_bytes(raw)
    run("denoise", "a.wav", "-o", "b.npy")
    assert_allclose(np.load("b.npy"), bgpipe.denoise(samples).x)


@pytest.mark.parametrize("extension", ["nii", "nii.gz"])
def test_nifti_keeps_its_affine_and_time_is_a_batch(run, extension):
    affine = np.array([[0, -1, 0, 9], [1, 0, 0, -4], [0, 0, 3, 2], [0, 0, 0, 1.0]])
    y = np.random.default_rng(0).normal(PLANE[..., None, None], 1, (40, 48, 6, 2))
    nibabel.Nifti1Image(y, affine, dtype="i2").to_filename(f"a.{extension}")
    run("denoise", f"a.{extension}", "-o", f"b.{extension}", "--plot")
    stored = nibabel.load(f"b.{extension}")
    assert_allclose(stored.affine, affine)
    assert_allclose(stored.get_fdata()[..., 1], bgpipe.denoise(y[..., 1]).x, atol=0.01)


@pytest.mark.parametrize("name", ["b.nc", "b.tif", "b.fits", "b.npy", "b.mat", "b.cfl"])
def test_a_full_disk_gets_one_line(tmp_path, name):
    np.save(tmp_path / "a.npy", PLANE[:, :24])
    done = subprocess.run(
        [sys.executable, "-m", "bgpipe", "denoise", "a.npy", "-o", name, "--method", "em"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3500, 3500)),
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f"cannot write {name}" in line or "File too large" in line
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_a_long_name_is_written_or_gets_one_line(run, refusal):
    np.save("a.npy", PLANE)
    run("denoise", "a.npy", "-o", "é" * 120 + "b.nc", "--plot")
    assert "over 255 bytes" in refusal("denoise", "a.npy", "-o", "b" * 250 + ".nc", "--plot")
