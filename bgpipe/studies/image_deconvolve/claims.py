"""What the paper says of its Figure 6."""

from bgpipe.studies.shared.criteria import BARBAULT, blurs, lead

CLAIMS = [
    lead(
        BARBAULT,
        "Fig. 6: the posterior mean is excellent for small kernels (η ≤ 0.09)",
        "em",
        "iht",
        -1,
        blurs(high=0.09),
    ),
    lead(BARBAULT, "Fig. 6: it collapses for wide ones (η ≥ 1)", "iht", "em", 3, blurs(1)),
    lead(BARBAULT, "Fig. 6: λ^MMAP is more robust (η ≥ 1)", "mmap", "em", 0, blurs(1)),
]
