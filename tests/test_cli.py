import importlib
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import h5py
import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import pywt.data
import tifffile
import xarray as xr
from astropy.io import fits
from numpy.testing import assert_allclose
from scipy import io, ndimage
from scipy.io import wavfile

import bgpipe
from bgpipe.cli import main

PICTURE = (
    np.random.default_rng(0).normal(pywt.data.camera()[::8, ::9], 12).clip(0, 255).astype("u1")
)
TRACE = np.random.default_rng(0).normal(9000 * np.sin(np.arange(900) / 20), 500).astype("i2")


def save_mat73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["image"] = values.T
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVE = {
    "png": iio.imwrite,
    "tif": tifffile.imwrite,
    "npy": np.save,
    "mat": lambda path, a: io.savemat(path, {"image": a, "note": "text", "gain": 2}),
    "fits": lambda path, a: fits.writeto(path, a, fits.Header({"OBJECT": "M31"})),
    "nc": lambda path, a: xr.Dataset({"v": (("r", "c")[: a.ndim], a)}).to_netcdf(path),
    "wav": lambda path, a: wavfile.write(path, 8000, a),
    "jpg": iio.imwrite,
}
LOAD = {
    "png": iio.imread,
    "tif": tifffile.imread,
    "npy": np.load,
    "mat": lambda path: io.loadmat(path)["image"],
    "fits": fits.getdata,
    "nc": lambda path: xr.load_dataset(path).x.values,
    "wav": lambda path: wavfile.read(path)[1],
}


pytestmark = pytest.mark.usefixtures("in_a_folder")


@pytest.mark.parametrize("kind", LOAD)
def test_each_format_gives_what_python_gives(run, kind):
    data = TRACE if kind == "wav" else PICTURE
    SAVE[kind](f"in.{kind}", data)
    name = Path(f"in.{kind}").rename(f'l\'été "1".{kind.upper()}')
    run("denoise", str(name), "-o", f"out put.{kind}", "--plot")
    expected = bgpipe.denoise(data).x
    if kind in ("png", "tif", "wav"):
        expected = np.rint(expected).clip(np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
    assert_allclose(LOAD[kind](f"out put.{kind}"), expected, rtol=1e-6)
    assert iio.imread("out put.plot.png").std() > 0


def test_what_belongs_to_a_format_is_kept(run):
    SAVE["fits"]("a.fits", PICTURE.astype("u2") + 40_000)
    SAVE["wav"]("a.wav", np.c_[TRACE, TRACE // 2])
    run("denoise", "a.fits", "-o", "b.fits")
    run("denoise", "a.wav", "-o", "b.wav")
    assert fits.getheader("b.fits")["OBJECT"] == "M31"
    assert fits.getdata("b.fits").mean() == pytest.approx(PICTURE.mean() + 40_000, abs=1)
    assert (wavfile.read("b.wav")[0], wavfile.read("b.wav")[1].shape) == (8000, (900, 2))


def test_jpeg_and_matlab_73_are_read(run):
    iio.imwrite("a.jpg", PICTURE)
    save_mat73("a.mat", PICTURE)
    for name, pixels in [("a.jpg", iio.imread("a.jpg")), ("a.mat", PICTURE)]:
        run("denoise", name, "-o", "b.npy")
        assert_allclose(np.load("b.npy"), bgpipe.denoise(pixels).x)


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_deep_colour_is_restored_and_alpha_is_kept(run, kind):
    rgba = (
        np.stack([PICTURE, PICTURE[::-1], 255 - PICTURE, PICTURE[:, ::-1]], -1).astype("u2") * 200
    )
    imagecodecs.imwrite("a.png", rgba) if kind == "png" else tifffile.imwrite("a.tif", rgba)
    run("denoise", f"a.{kind}", "-o", f"b.{kind}", "--plot")
    out = imagecodecs.imread("b.png") if kind == "png" else tifffile.imread("b.tif")
    assert np.array_equal(out[..., 3], rgba[..., 3])
    assert_allclose(out[..., :3], bgpipe.denoise(rgba[..., :3], channel_axis=2).x.clip(0), atol=0.5)


def test_a_stack_is_a_volume_or_a_batch(run, refusal):
    stack = np.stack([np.roll(PICTURE, k, 0) for k in range(6)]).astype("f4")
    tifffile.imwrite("a.tif", stack, compression="lzw")
    np.save("psf.npy", psf := bgpipe.gaussian_psf(0.5))
    run("denoise", "a.tif", "-o", "b.tif", "--plot")
    assert_allclose(tifffile.imread("b.tif"), bgpipe.denoise(stack).x, rtol=1e-6)
    assert "--channel-axis" in refusal("deconvolve", "a.tif", "--psf", "psf.npy", "-o", "c.tif")
    run("deconvolve", "a.tif", "--psf", "psf.npy", "--channel-axis", "0", "-o", "c.tif", "--plot")
    assert_allclose(tifffile.imread("c.tif")[2], bgpipe.deconvolve(stack[2], psf).x, rtol=1e-6)


def test_integers_are_rounded_and_clipped_and_counted(run, capsys):
    blurred = ndimage.gaussian_filter(255 * (PICTURE > 128).astype("u1"), 1)
    iio.imwrite("a.png", blurred)
    exact = np.rint(bgpipe.deconvolve(blurred, bgpipe.gaussian_psf(1)).x)
    clipped = run("deconvolve", "a.png", "--eta", "1", "-o", "b.png")["clipped"]
    assert clipped == np.sum((exact < 0) | (exact > 255)) > 0
    assert np.array_equal(iio.imread("b.png"), exact.clip(0, 255))
    main(["deconvolve", "a.png", "--eta", "1", "-o", "b.png"])
    assert f"{clipped} values clipped" in capsys.readouterr().out


def test_a_tables_time_comes_back(run):
    time = np.arange(900) / 8
    np.savetxt("a.csv", np.c_[time, TRACE], "%g", ";", header="t;volts", comments="")
    run("denoise", "a.csv", "-o", "b.tsv")
    run("denoise", "a.csv", "-o", "b.nc")
    assert Path("b.tsv").read_text().startswith("t\tvolts\n")
    assert np.array_equal(np.loadtxt("b.tsv", skiprows=1), np.c_[time, bgpipe.denoise(TRACE).x])
    assert np.array_equal(xr.load_dataset("b.nc").time, time)


@pytest.mark.parametrize("kind", SAVE)
@pytest.mark.parametrize("fault", ["cut short", "mislabelled", "empty"])
def test_a_damaged_file_gets_one_line(refusal, kind, fault):
    path = Path(f"a.{kind}")
    SAVE[kind](path, TRACE if kind == "wav" else PICTURE)
    whole = path.read_bytes()
    path.write_bytes(
        {"cut short": whole[: len(whole) * 3 // 4], "mislabelled": b"1,2\n" * 99, "empty": b""}[
            fault
        ]
    )
    assert path.name in refusal("denoise", path.name, "-o", "b.npy")


def test_a_stack_that_lacks_its_last_pages_is_refused(refusal):
    with tifffile.TiffWriter("a.tif") as file:
        for _ in range(6):
            file.write(PICTURE, metadata=None)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[: 3 * PICTURE.size + 2000])
    assert "a.tif" in refusal("denoise", "a.tif", "-o", "b.npy")


def test_a_huge_header_is_refused_with_the_option_that_allows_it(refusal):
    with Path("a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    png = bytearray(imagecodecs.png_encode(PICTURE))
    png[16:24] = struct.pack(">II", 10**5, 10**5)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    Path("a.png").write_bytes(png)
    for name in ("a.npy", "a.png"):
        assert "--max-samples" in refusal("denoise", name, "-o", "b.npy")
    for kind in ("tif", "mat", "fits", "nc", "wav", "jpg"):
        SAVE[kind](f"a.{kind}", TRACE if kind == "wav" else PICTURE)
        assert "--max-samples" in refusal(
            "denoise", f"a.{kind}", "-o", "b.npy", "--max-samples", "99"
        )


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("a.npy", "overwrite"),
        ("link.npy", "overwrite"),
        ("no/b.npy", "cannot write"),
        ("b.jpg", "input only"),
        ("b.png", "shape"),
        ("b.xyz", "extension"),
    ],
)
def test_a_bad_output_is_found_before_the_work(refusal, monkeypatch, output, cause):
    np.save("a.npy", TRACE)
    Path("link.npy").hardlink_to("a.npy")
    monkeypatch.delattr("bgpipe.api.functions.denoise")
    assert cause in refusal("denoise", "a.npy", "-o", output)


def test_a_failed_write_leaves_the_old_output(refusal, monkeypatch):
    np.save("a.npy", TRACE)
    Path("b.npy").write_text("earlier")

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("bgpipe.files.stored.Raw.write", full)
    assert "No space" in refusal("denoise", "a.npy", "-o", "b.npy")


@pytest.mark.parametrize(
    ("data", "cause"), [([1, np.inf, 3], "1 infinite"), ([1j, 2, 3], "complex")]
)
def test_bad_samples_are_refused(refusal, data, cause):
    np.save("a.npy", data)
    assert cause in refusal("denoise", "a.npy", "-o", "b.npy")


def test_missing_samples_come_back_as_nan_or_filled(run, refusal):
    y, bad = PICTURE.astype(float), np.eye(*PICTURE.shape, 5, dtype="u1")
    y[3, 4] = np.nan
    np.save("a.npy", y)
    np.save("bad.npy", bad)
    run("denoise", "a.npy", "-o", "b.npy", "--mask", "bad.npy", "--plot")
    assert np.array_equal(np.isnan(np.load("b.npy")), np.isnan(y) | (bad > 0))
    assert "--fill" in refusal("denoise", "a.npy", "-o", "b.png")
    run("denoise", "a.npy", "-o", "b.png", "--fill")
    assert abs(int(imagecodecs.imread("b.png")[3, 4]) - PICTURE[2:5, 3:6].mean()) < 20


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bgpipe", "denoise", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--plot" in done.stdout
    assert "numpy" not in done.stderr


def test_the_worked_examples_run():
    page = (Path(__file__).parents[1] / "docs/measurements.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    script = f'PATH="{Path(sys.executable).parent}:$PATH"\n' + "".join(blocks)
    subprocess.run(["bash", "-ec", script], check=True)
    assert Path("heart.clean.plot.png").exists()
    sharp, restored, blurred = (
        iio.imread(f"stairs{n}.png") / 1.0 for n in ("", ".restored", ".blurred")
    )
    assert np.std(restored - sharp) < 0.7 * np.std(blurred - sharp)


def test_a_users_own_method_runs_from_the_working_folder(run, refusal):
    np.save("a.npy", TRACE)
    assert "cannot load" in refusal("denoise", "a.npy", "-o", "b.npy", "--method", "absent:halve")
    Path("own_method.py").write_text("def halve(problem):\n    return problem.y / 2\n")
    importlib.invalidate_caches()
    run("denoise", "a.npy", "-o", "b.npy", "--method", "own_method:halve", "--plot")
    assert np.array_equal(np.load("b.npy"), TRACE / 2)


def test_a_picture_of_a_bead_is_prepared_unless_it_is_wanted_raw(run):
    bead = np.pad(5000 * bgpipe.gaussian_psf(1.5), ((4, 70), (30, 9))) + 100
    tifffile.imwrite("bead.tif", bead := np.random.default_rng(0).normal(bead, 1))
    np.save("y.npy", y := ndimage.gaussian_filter(1.0 * PICTURE, 1.26))
    summary = run("deconvolve", "y.npy", "--psf", "bead.tif", "-o", "x.npy", "--plot")
    assert "background" in summary["psf_preparation"][0]
    assert_allclose(np.load("x.npy"), bgpipe.deconvolve(y, bgpipe.prepare_psf(bead, y.shape)).x)
    tifffile.imwrite("small.tif", np.ones((3, 3)))
    raw = run("deconvolve", "y.npy", "--psf", "small.tif", "--raw-psf", "-o", "x.npy")
    assert (raw["psf_sum"], raw["psf_preparation"]) == (9, [])


def test_a_psf_is_estimated_plotted_and_saved(run):
    rng, response = np.random.default_rng(0), 0.9 ** np.arange(60)
    spikes = (rng.random(1500) < 0.02) * rng.uniform(1, 2, 1500)
    np.save("y.npy", rng.normal(np.convolve(spikes, response)[:1500], 0.05))
    run(
        "deconvolve", "y.npy", "--psf", "exponential", "--save-psf", "p.csv", "-o", "a.nc", "--plot"
    )
    psf = xr.load_dataset("a.nc").psf.values
    assert_allclose(psf[psf.size // 2 :][:30], response[:30], atol=0.03)
    run("deconvolve", "y.npy", "--psf", "p.csv", "-o", "b.npy")
    np.save("response.npy", response)
    run("deconvolve", "y.npy", "--psf", "response.npy", "--causal", "-o", "c.npy")
    for name in ("b.npy", "c.npy"):
        assert np.corrcoef(np.load(name), spikes)[0, 1] > 0.99


def test_a_psf_comes_from_widths_or_from_the_optics_and_the_files_pixels(run, refusal):
    stack = np.random.default_rng(0).normal([PICTURE[:32, :32]] * 12, 3).astype("f4")
    tifffile.imwrite("plain.tif", stack, photometric="minisblack")
    facts = {"axes": "ZYX", "spacing": 0.3, "unit": "um"}
    tifffile.imwrite("ij.tif", stack, imagej=True, resolution=(10, 10), metadata=facts)
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1, "PhysicalSizeZ": 0.3}
    tifffile.imwrite("ome.tif", stack, ome=True, metadata={"axes": "ZYX"} | sizes)
    rest = "-o", "x.npy", "--var-e", "9", "--save-psf", "psf.npy"
    lens = "--optics", "confocal", "--na", "1.2", "--wavelength", "520", *rest

    assert "--pixel-size" in refusal("deconvolve", "plain.tif", *lens)
    run("deconvolve", "plain.tif", *lens, "--pixel-size", "0.3", "0.1", "0.1")
    told = np.load("psf.npy")
    for name in ("ij.tif", "ome.tif"):
        run("deconvolve", name, *lens)
        assert_allclose(np.load("psf.npy"), told)

    assert "each axis" in refusal("deconvolve", "plain.tif", "--fwhm", "1", "2", *rest)
    run("deconvolve", "plain.tif", "--fwhm", "0", "2", "4", *rest)
    profile = np.load("psf.npy").sum(axis=1)[0]
    assert profile[profile.size // 2 + 2] / profile.max() == pytest.approx(0.5, abs=0.02)
