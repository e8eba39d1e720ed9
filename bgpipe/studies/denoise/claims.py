"""What the paper says of its Figures 1 and 2."""

from bgpipe.studies.shared.criteria import BARBAULT, blurs, lead, recovery

CLAIMS = [
    *recovery("Fig. 1: in denoising, EM recovers the parameters", blurs()),
    lead(BARBAULT, "Fig. 2: the posterior mean reaches the best oSNR", "em", "iht", 0),
    lead(BARBAULT, "Fig. 2: the estimates are very accurate", "em", "known_parameters", -0.05),
]
