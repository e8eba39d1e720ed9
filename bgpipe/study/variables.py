"""What each stored variable means."""

from typing import NamedTuple


class Meaning(NamedTuple):
    """A variable's description, and its dimensions besides the run's key."""

    long_name: str
    units: str = "1"
    dims: tuple[str, ...] = ()


_PLANE = ("row", "column")
_GROUPS = ("basis", "band")

VARIABLES = {
    # Keys
    "p": Meaning("rate of non-zero coefficients"),
    "image": Meaning("name of the image"),
    "isnr": Meaning("input signal-to-noise ratio", "dB"),
    "eta": Meaning("variance of the Gaussian blur", "pixel^2"),
    "R": Meaning("undersampling factor"),
    "delta": Meaning("bound of the uniform noise"),
    "seed": Meaning("number of the realisation"),
    "method": Meaning("name of the method"),
    "lam": Meaning("regularisation weight of a sweep"),
    # Simulated data, which stay in the runs' folders
    "y": Meaning("measurement"),
    "truth": Meaning("true coefficients, or true image"),
    # Facts about the data
    "var_e": Meaning("true noise variance"),
    "p_real": Meaning("share of non-zero coefficients in this realisation"),
    "var_x_real": Meaning("mean square of this realisation's non-zero coefficients"),
    "var_e_real": Meaning("mean square of this realisation's noise"),
    "osnr_input": Meaning("signal-to-noise ratio of the measurement taken as the estimate", "dB"),
    "exponent": Meaning("true exponent p", "1", _GROUPS),
    "gamma": Meaning("true scale gamma", "1", _GROUPS),
    # Scores
    "osnr": Meaning("output signal-to-noise ratio, at the oracle weight for a sweep", "dB"),
    "osnr_inside": Meaning("output signal-to-noise ratio where the image is not zero", "dB"),
    "p_hat": Meaning("estimated rate of non-zero coefficients"),
    "var_x_hat": Meaning("estimated variance of the non-zero coefficients"),
    "var_e_hat": Meaning("estimated noise variance"),
    "lam_hat": Meaning("regularisation weight: estimated, or the oracle one for a sweep"),
    "threshold_hat": Meaning("threshold that goes with lam_hat"),
    "n_iter": Meaning("iterations, summed over a sweep"),
    "converged": Meaning("whether the method met its tolerance"),
    "seconds": Meaning("time that the method took, summed over a sweep", "s"),
    "sweep_osnr": Meaning("output signal-to-noise ratio along a sweep", "dB", ("lam",)),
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
    "picture_clean": Meaning("true image", "1", _PLANE),
    "picture_observed": Meaning("measured image of seed 0", "1", _PLANE),
    "picture_restored": Meaning("restored image of seed 0", "1", _PLANE),
    "picture_error": Meaning("modulus of the error of seed 0", "1", _PLANE),
}
BULK = ("y", "truth")
