from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps
from scipy import ndimage

import bgpipe
from bgpipe import files
from bgpipe.model import psfs

# The paper's iteration, at λ = 0, returns the data: what differs is then the file's doing.
UNCHANGED = "--method", "iht", "--basis", "identity", "--lam", "0"
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def scene(shape, dtype="u2"):
    rng = np.random.default_rng(0)
    return rng.normal(120 + 60 * np.sin(np.arange(shape[-1]) / 3), 8, shape).astype(dtype)


@pytest.mark.parametrize(
    ("axes", "shape"),
    [("ZCYX", (5, 3, 20, 24)), ("TZCYX", (2, 5, 2, 20, 24)), ("CYX", (3, 20, 24)), ("YX", (9, 8))],
)
def test_a_hyperstack_comes_back_as_fiji_wrote_it(run, axes, shape):
    luts = [np.arange(768).reshape(3, 256).astype("u1")] * 3
    facts = {"axes": axes, "spacing": 0.4, "unit": "\\u00B5m", "finterval": 2.5, "LUTs": luts}
    facts |= {"mode": "composite", "Info": "Zoë's slide"}
    tifffile.imwrite("a.tif", y := scene(shape), imagej=True, resolution=(10.6, 9), metadata=facts)
    run("denoise", "a.tif", "-o", "b.tif", "--plot")
    with tifffile.TiffFile("a.tif") as a, tifffile.TiffFile("b.tif") as b:
        np.testing.assert_equal(b.imagej_metadata, a.imagej_metadata)
        assert (b.series[0].axes, b.pages[0].resolution) == (axes, a.pages[0].resolution)
        assert_allclose(b.asarray(), bgpipe.denoise(y, axes=axes).x, atol=0.5)


def test_a_unit_in_utf_8_is_kept(run):
    tifffile.imwrite("a.tif", scene((20, 24)), imagej=True, resolution=(4, 4))
    tifffile.tiffcomment("a.tif", text := "ImageJ=1.54f\nunit=µm\n".encode())
    run("denoise", "a.tif", "-o", "b.tif")
    assert tifffile.tiffcomment("b.tif").encode() == text.strip()


def test_ome_positions_keep_their_xml(run):
    facts = {"axes": "CZYX", "PhysicalSizeZ": 0.4, "Channel": {"Name": ["DAPI", "α-tubulin", "c"]}}
    y = scene((2, 3, 5, 20, 24))
    with tifffile.TiffWriter("a.ome.tif", byteorder=">") as file:
        for name, position in zip("pq", y, strict=True):
            file.write(position, photometric="minisblack", metadata=facts | {"Name": name})
    summary = run("denoise", "a.ome.tif", "-o", "b.ome.tif", "--dtype", "float32")
    assert summary["batch"] == {"axes": "RC", "shape": [2, 3]}
    run("denoise", "a.ome.tif", "-o", "c.ome.tif", "--variable", "1")
    with tifffile.TiffFile("b.ome.tif") as b, tifffile.TiffFile("c.ome.tif") as c:
        assert [(s.name, s.axes) for s in (*b.series, *c.series)] == [(n, "CZYX") for n in "pqq"]
        assert_allclose(b.series[1].asarray(), x := bgpipe.denoise(y[1], axes="CZYX").x, rtol=1e-6)
        assert_allclose(c.asarray(), x, atol=0.5)
        pixels = ElementTree.fromstring(b.ome_metadata).find(".//{*}Pixels")
    assert (pixels.get("PhysicalSizeZ"), pixels[1].get("Name")) == ("0.4", "α-tubulin")


def test_the_extension_asks_for_ome(run):
    facts = {"axes": "ZYX", "spacing": 300, "unit": "nm"}
    tifffile.imwrite(
        "a.tif", scene((5, 20, 24)), imagej=True, resolution=(0.01,) * 2, metadata=facts
    )
    run("denoise", "a.tif", "-o", "b.ome.tif")
    assert files.read(Path("b.ome.tif")).spacing == pytest.approx({"Z": 0.3, "Y": 0.1, "X": 0.1})


def test_blur_is_spatial_and_follows_the_voxel(run):
    movie = scene((6, 2, 32, 32), "f4")
    tifffile.imwrite("movie.tif", movie, imagej=True, metadata={"axes": "TCYX"})
    np.save("psf.npy", psf := bgpipe.gaussian_psf(1))
    for blur in (("--eta", "1"), ("--psf", "psf.npy")):
        run("deconvolve", "movie.tif", *blur, "-o", "x.npy", "--basis", "stationary", "--plot")
        expected = bgpipe.deconvolve(movie[4, 1], psf, basis="stationary").x
        assert_allclose(np.load("x.npy")[4, 1], expected, rtol=1e-5)

    facts = {"axes": "ZYX", "spacing": 0.4, "unit": "um"}
    tifffile.imwrite("z.tif", scene((12, 32, 32)), imagej=True, resolution=(10, 10), metadata=facts)
    run("deconvolve", "z.tif", "--eta", "4", "--var-e", "64", "-o", "x.npy", "--save-psf", "p.npy")
    assert_allclose(np.load("p.npy"), psfs.gaussian([0.5, 2, 2]))
    assert run("deconvolve", "z.tif", "--psf", "psf.npy", "-o", "x.npy")["batch"]["axes"] == "Z"


def test_unlabelled_axes_are_named_by_an_option(run, refusal):
    np.save("a.npy", y := scene((2, 5, 20, 24), float))
    assert "--axes" in refusal("denoise", "a.npy", "-o", "b.tif")
    assert "letter for each" in refusal("denoise", "a.npy", "-o", "b.tif", "--axes", "ZYX")
    run("denoise", "a.npy", "-o", "b.tif", "--axes", "tzyx")
    assert files.read(Path("b.tif")).axes == "TZYX"
    assert_allclose(tifffile.imread("b.tif")[1], bgpipe.denoise(y[1]).x)


def test_a_negative_is_read_as_it_is_shown(run):
    tifffile.imwrite("a.tif", 255 - (y := scene((20, 24), "u1")), photometric="miniswhite")
    run("denoise", "a.tif", "-o", "b.tif", *UNCHANGED)
    for name in ("a.tif", "b.tif"):
        assert_array_equal(Image.open(name), y)


@pytest.mark.parametrize(("mode", "cause"), [("CMYK", "CMYK"), ("LAB", "CIELAB")])
def test_other_colour_spaces_are_refused(refusal, mode, cause):
    Image.new(mode, (20, 24)).save("a.tif")
    assert cause in refusal("denoise", "a.tif", "-o", "b.tif")


@pytest.mark.parametrize(("shape", "planes"), [((20, 24, 2), "contig"), ((2, 20, 24), "separate")])
def test_two_samples_stay_on_one_page(run, shape, planes):
    tifffile.imwrite("a.tif", y := scene(shape), photometric="minisblack", planarconfig=planes)
    run("denoise", "a.tif", "-o", "b.tif", *UNCHANGED)
    with tifffile.TiffFile("b.tif") as file:
        assert len(file.pages) == 1
        assert_array_equal(file.asarray(), y)


@pytest.mark.parametrize(("step", "divisor"), [(16, 1), (257, 257), (256, 256)])
def test_a_palette_keeps_its_depth(run, step, divisor):
    palette = (step * np.array([range(256), range(255, -1, -1), [3] * 256])).astype("u2")
    palette += step == 16
    tifffile.imwrite("a.tif", y := scene((20, 24), "u1"), colormap=palette)
    run("denoise", "a.tif", "-o", "b.tif", *UNCHANGED)
    assert_array_equal(tifffile.imread("b.tif"), palette.T[y] // divisor)


def test_premultiplied_colours_are_shown_the_same(run):
    rgba = scene((20, 24, 4), "u1")
    rgba[..., :3] = rgba[..., :3] * (rgba[..., 3:] / 255)
    tifffile.imwrite("a.tif", rgba, extrasamples=["assocalpha"])
    for name in ("b.tif", "b.png"):
        run("denoise", "a.tif", "-o", name, *UNCHANGED)
        assert_allclose(
            *(np.asarray(Image.open(n).convert("RGBA"), int) for n in (name, "a.tif")), atol=1
        )


@pytest.mark.parametrize("kind", ["tif", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_way_up_the_profile_and_the_size_are_kept(run, kind, orientation):
    picture, exif = Image.fromarray(scene((20, 24, 3), "u1")), Image.Exif()
    exif[274] = orientation
    picture.save("shown.png", exif=exif)
    picture.save(f"a.{kind}", exif=exif, icc_profile=ICC, dpi=(300, 300))
    for name in ("b.png", "b.tif"):
        run("denoise", f"a.{kind}", "-o", name, "--dtype", "uint8", *UNCHANGED)
        with Image.open(name) as written, Image.open("shown.png") as shown:
            assert_array_equal(ImageOps.exif_transpose(written), ImageOps.exif_transpose(shown))
            assert written.info["icc_profile"] == ICC
            assert_allclose(np.array(written.info["dpi"], float), 300, rtol=1e-4)


def test_counts_of_a_few_photons_are_not_rounded_away(run, rng):
    x = ndimage.gaussian_filter(rng.random((64, 64)), 4)
    tifffile.imwrite("a.tif", y := rng.poisson(x).astype("u2"))
    assert run("denoise", "a.tif", "-o", "b.tif")["dtype"] == "float32"
    assert tifffile.imread("b.tif").mean() == pytest.approx(y.mean(), rel=0.02)
    assert "Write floats" in run("denoise", "a.tif", "-o", "b.png")["warnings"][-1]
