"""The command line's grammar and help."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from bgpipe import __version__

_FORMATS = """\
Files go by their extension: PNG, TIFF, NPY, CSV/TSV/TXT, netCDF, MAT, WAV and FITS;
JPEG and NPZ for input only. Outputs keep the input's units, and .nc holds the whole result."""
_DTYPES = ("uint8", "uint16", "int16", "int32", "float32", "float64")


def parse(argv: list[str]) -> dict[str, Any]:
    """Return the arguments that were given, and under ``handler`` the function that takes them."""
    if argv[:1] == ["run"]:
        return {"handler": "pipeline:run", "arguments": argv[1:]}
    parser = ArgumentParser("bgpipe", description="Sparse inverse problems with nothing to tune.")
    parser.add_argument("--version", action="version", version=f"bgpipe {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, handler: str, purpose: str, *examples: str, note: str = ""
    ) -> ArgumentParser:
        sub = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.\n\n{note}",
            epilog="examples:\n" + "\n".join(f"  bgpipe {name} {text}" for text in examples),
            formatter_class=RawDescriptionHelpFormatter,
            argument_default=SUPPRESS,
        )
        sub.set_defaults(handler=handler)
        return sub

    denoise = command(
        "denoise",
        "restore:signal",
        "remove noise from an image, a volume or a trace",
        "noisy.tif -o clean.tif --plot",
        "recording.csv --column voltage -o clean.csv",
        note=_FORMATS,
    )
    _files(denoise)
    _restoration(denoise)
    add = denoise.add_argument_group("for --method mcmc").add_argument
    add("--delta", type=float, metavar="D", help="the bound of the uniform noise")
    add("--tv", action="store_true", help="add total variation to the prior")
    add("--n-sweeps", type=int, metavar="N", help="the length of each chain")
    add("--seed", type=int, dest="rng", metavar="N", help="of the random numbers (default: 0)")

    deconvolve = command(
        "deconvolve",
        "restore:signal",
        "remove a blur, and noise",
        "frame.fits --psf star.fits -o sharp.fits --plot",
        "calcium.csv --psf exponential --save-psf pulse.csv -o spikes.csv",
        "traces.npy --psf wavelet.csv --channel-axis 0 -o spikes.nc",
        note=_FORMATS,
    )
    _files(deconvolve)
    _blur(deconvolve)
    _restoration(deconvolve)

    sense = command(
        "sense",
        "restore:sense",
        "reconstruct an undersampled multi-coil MRI slice",
        "kspace.cfl -o image.cfl --plot",
        "kspace.npy --maps maps.npy --method wavelet_tv -o image.nc",
        note="K-space is centred, and zero where not sampled. Files are CFL, NPY, MAT or netCDF.",
    )
    _files(sense)
    _scan(sense)

    command("run", "pipeline:run", "run the pipeline in this folder, with Snakemake's arguments")
    init = command("init", "pipeline:init", "write the pipeline's configuration and profiles", "")
    init.add_argument("folder", type=Path, nargs="?", default=Path(), help="default: this one")

    compare = command(
        "compare",
        "compare:compare",
        "compare two results folders, run by run",
        "reference results --tolerance 0.01",
        note="Exits with 1 if an output SNR or an estimate differs by more than the tolerance.",
    )
    add = compare.add_argument
    add("a", type=Path, metavar="RESULTS_A")
    add("b", type=Path, metavar="RESULTS_B")
    add("--tolerance", type=float, metavar="DB", help="default: 0.01")
    add("-o", "--output", type=Path, metavar="FOLDER", help="for figures (default: comparison)")
    return vars(parser.parse_args(argv))


def _files(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="the measurement")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the file to write")
    add(
        "--plot",
        type=Path,
        nargs="?",
        const=True,
        metavar="FILE",
        help="draw what happened (default FILE: OUT.plot.png)",
    )
    add("--json", action="store_true", help="print the summary as JSON")
    add("--variable", metavar="NAME", help="which array or FITS extension, if there are several")
    add("--max-samples", type=int, metavar="N", help="refuse larger inputs (default: 2^28)")


def _blur(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the blur")
    which, add = group.add_mutually_exclusive_group(required=True), group.add_argument
    which.add_argument(
        "--psf",
        help="a file with its kernel, centred at n // 2, or with a picture of a bead or a star; "
        "or gaussian, exponential or pulse, to estimate it",
    )
    which.add_argument(
        "--fwhm",
        type=float,
        nargs="+",
        metavar="PIXELS",
        help="a Gaussian of this width, or of one for each axis",
    )
    which.add_argument(
        "--optics", choices=("widefield", "confocal"), help="a microscope; see below"
    )
    which.add_argument(
        "--eta", type=float, metavar="VARIANCE", help="a Gaussian of this variance, in pixels²"
    )
    add("--psf-variable", metavar="NAME", help="which array, extension or column of the PSF's file")
    add("--raw-psf", action="store_true", help="use a picture as it is, and do not prepare it")
    add("--causal", action="store_true", help="the PSF's first sample is the response at no delay")
    add("--normalize-psf", action="store_true", help="scale the PSF to sum to 1")
    add("--flip-psf", action="store_true", help="reverse the PSF, if it is a correlation kernel")
    add("--boundary", choices=("unknown", "periodic"), help="outside the frame (default: unknown)")
    add("--save-psf", type=Path, metavar="FILE", help="write the PSF that was used")
    add(
        "--nonnegative",
        action=BooleanOptionalAction,
        help="keep the result above its dark level (default: unless the data are signed)",
    )

    add = parser.add_argument_group("for --optics").add_argument
    add("--na", type=float, help="the objective's numerical aperture")
    add("--wavelength", type=float, metavar="NM", help="of the emitted light")
    add("--refractive-index", type=float, metavar="N", help="default: air, water or oil, by --na")
    add(
        "--pixel-size",
        type=float,
        nargs="+",
        metavar="MICRONS",
        help="one, or one for each axis (default: from a TIFF)",
    )


def _scan(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the scan").add_argument
    add("--maps", type=Path, help="coil sensitivities (default: from the calibration block)")
    add("--maps-variable", metavar="NAME", help="which array of the maps' file")
    add("--noise-cov", type=Path, metavar="FILE", help="the coils' noise covariance, if known")
    add("--coil-axis", type=int, metavar="AXIS", help="default: 3 in CFL, else the shortest")
    add("--method", help="auto (default), ml, tikhonov, tv, wavelet or wavelet_tv")
    add("--max-iter", type=int, metavar="N", help="the most iterations")


def _restoration(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the data").add_argument
    add(
        "--channel-axis",
        "--axis",
        type=int,
        metavar="AXIS",
        help="the axis of colours, or of a batch",
    )
    add(
        "--column",
        action="append",
        metavar="NAME",
        help="a table's signal, by heading or number from 1; repeat it, or say 'all'",
    )
    add("--mask", type=Path, metavar="FILE", help="not zero where a sample is bad; NaNs are too")
    add("--fill", action="store_true", help="estimate those samples, in place of writing NaN")
    add("--matrix", action="store_true", help="read a table as one image")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a table's decimal mark, if in doubt")
    add("--dtype", choices=_DTYPES, metavar="TYPE", help=f"the type to store: {', '.join(_DTYPES)}")

    add = parser.add_argument_group("the method (the defaults need no tuning)").add_argument
    add("--method", help="auto (default), em, mmap, iht, fista, mcmc or module:function")
    add(
        "--basis",
        help="auto (default), identity for spikes, image, stationary or learned, or a wavelet",
    )
    add("--levels", type=int, metavar="N", help="a wavelet's depth")
    add(
        "--noise",
        choices=("auto", "white"),
        help="fit shot noise, correlation and clipping (default), or not",
    )
    add("--var-e", type=float, metavar="VARIANCE", help="the noise's variance, if it is known")
    add("--lam", type=float, metavar="LAMBDA", help="the weight of iht and fista")
    add("--max-iter", type=int, metavar="N", help="the most iterations")
    add("--tol", type=float, help="the relative change at which to stop")
