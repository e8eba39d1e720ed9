"""What the paper says of its Figures 4 and 5."""

from bgpipe.studies.shared.criteria import BARBAULT, blurs, lead, recovery

_PRECISE = 'Fig. 4: parameters are "recovered precisely whenever η ≤ 0.3", η a '
CLAIMS = [
    *recovery(_PRECISE + "variance", blurs(high=0.3)),
    *recovery(_PRECISE + "standard deviation (variance ≤ 0.09)", blurs(high=0.09)),
    lead(
        BARBAULT,
        "Fig. 5: for wide kernels (η ≥ 1), λ^MMAP outperforms the posterior mean",
        "mmap",
        "em",
        0,
        blurs(1),
    ),
    lead(BARBAULT, "Fig. 5: λ^MMAP is close to the best that ℓ0 reaches", "mmap", "iht", -1),
]
