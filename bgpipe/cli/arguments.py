"""The command line's grammar and help."""

from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from dataclasses import Field, fields
from math import inf
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from bgpipe import __version__
from bgpipe.measurements import options

_FORMATS = """\
Files go by their extension: PNG, TIFF, Zarr, NPY, CSV/TSV/TXT/DAT/XY, netCDF, MAT, WAV, FITS and
NIfTI; JPEG and NPZ for input only. Outputs keep the input's units; .nc holds the whole result."""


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
    add("--max-sweeps", type=int, metavar="N", help="go on until converged, up to this length")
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
    _declared(deconvolve, options.WHICH_BLUR)
    add = _declared(deconvolve, options.BLUR).add_argument
    add("--save-psf", type=Path, metavar="FILE", help="write the PSF that was used")
    _declared(deconvolve, options.OPTICS)
    _restoration(deconvolve)

    sense = command(
        "sense",
        "restore:sense",
        "reconstruct undersampled multi-coil MRI, slice by slice",
        "kspace.cfl -o image.cfl --plot",
        "kspace.npy --maps maps.npy --method wavelet_tv -o image.nc",
        note="K-space is centred, and zero where not sampled.\n"
        "Files are CFL, NPY, MAT, NIfTI or netCDF.",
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
    _declared(parser, options.FILE)


def _declared(parser: ArgumentParser, title: str) -> Any:
    """Add one group of the options that the configuration shares, and return it."""
    group: Any = parser.add_argument_group(title)
    if title == options.WHICH_BLUR:
        group = group.add_mutually_exclusive_group(required=True)
    for option in fields(options.Options):
        if (about := option.metadata)["group"] == title:
            flags = filter(None, [f"--{option.name.replace('_', '-')}", about.get("alias")])
            named = {"metavar": about["metavar"]} if about["metavar"] else {}
            group.add_argument(*flags, help=about["help"], **named, **_parsing(option))
    return group


def _parsing(option: Field[Any]) -> dict[str, Any]:
    kind, *others = options.alternatives(option)
    if kind is bool:
        return {"action": "store_true" if option.default is False else BooleanOptionalAction}
    if get_origin(kind) is tuple:
        return {"action": "append"} if get_args(kind)[0] is str else {"type": float, "nargs": "+"}
    if get_origin(kind) is Literal:
        return {} if others else {"choices": get_args(kind)}
    if (least := option.metadata.get("least")) is None:
        return {"type": kind}

    def number(text: str) -> Any:
        if not least <= (value := kind(text)) < inf:
            raise ArgumentTypeError(f"must be at least {least}, not {text}")
        return value

    return {"type": number}


def _scan(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the scan").add_argument
    add("--maps", type=Path, help="coil sensitivities (default: from the calibration block)")
    add("--maps-variable", metavar="NAME", help="which array of the maps' file")
    add("--noise-cov", type=Path, metavar="FILE", help="the coils' noise covariance, if known")
    add("--coil-axis", type=int, metavar="AXIS", help="default: 3 in CFL, else from the data")
    add(
        "--magnitude", action="store_true", help="write the image's modulus, which any format holds"
    )
    add("--method", help="auto (default), ml, tikhonov, tv, wavelet or wavelet_tv")
    add("--max-iter", type=int, metavar="N", help="the most iterations")


def _restoration(parser: ArgumentParser) -> None:
    _declared(parser, options.DATA)
    add = _declared(parser, options.METHOD).add_argument
    add("--var-e", type=float, metavar="VARIANCE", help="the noise's variance, if it is known")
    add("--lam", type=float, metavar="LAMBDA", help="the weight of iht and fista")
    add("--max-iter", type=int, metavar="N", help="the most iterations")
    add("--tol", type=float, help="the relative change at which to stop")
