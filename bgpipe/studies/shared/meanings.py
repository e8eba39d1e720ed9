"""What the built-in studies' own variables mean."""

from bgpipe.pipeline.trial import Meaning

_PLANE = ("row", "column")
_GROUPS = ("basis", "band")

MEANINGS = {
    # Keys
    "p": Meaning("rate of non-zero coefficients"),
    "image": Meaning("name of the image"),
    "isnr": Meaning("input signal-to-noise ratio", "dB"),
    "eta": Meaning("variance of the Gaussian blur", "pixel^2"),
    "psf": Meaning("name of the point-spread function"),
    "error": Meaning("error in the width of the point-spread function", "percent"),
    "R": Meaning("undersampling factor"),
    "delta": Meaning("bound of the uniform noise"),
    # Facts about the data
    "var_e": Meaning("true noise variance"),
    "input_snr": Meaning("signal-to-noise ratio of the blurred data as an estimate", "dB"),
    "peak": Meaning("full scale of the picture"),
    "p_real": Meaning("share of non-zero coefficients in this realisation"),
    "var_x_real": Meaning("mean square of this realisation's non-zero coefficients"),
    "var_e_real": Meaning("mean square of this realisation's noise"),
    "exponent": Meaning("true exponent p", "1", _GROUPS),
    "gamma": Meaning("true scale gamma", "1", _GROUPS),
    # Scores
    "osnr_inside": Meaning("output signal-to-noise ratio where the image is not zero", "dB"),
    **{
        f"{name}_{kind}": Meaning(text.format(name), "1", _GROUPS)
        for name in ("exponent", "gamma")
        for kind, text in [
            ("mmse", "posterior mean of {}"),
            ("map", "posterior mode of {}"),
            ("covered", "whether the 95% interval of {} holds the truth"),
        ]
    },
    "ess": Meaning("median effective sample size of the exponents, or with TV of the signal"),
    "ess_coef": Meaning("median effective sample size of a few coefficients"),
    "r_hat": Meaning("largest R-hat"),
    "acceptance": Meaning("share of moves accepted after the warm-up"),
    "trace": Meaning(
        "thinned draws of one exponent, or with TV of one sample", "1", ("chain", "draw")
    ),
    # Kept for seed 0 alone
    "picture_clean": Meaning("true image", "1", _PLANE, True),
    "picture_observed": Meaning("measured image of seed 0", "1", _PLANE, True),
    "picture_restored": Meaning("restored image of seed 0", "1", _PLANE, True),
    "picture_error": Meaning("modulus of the error of seed 0", "1", _PLANE, True),
}
