"""What the paper says of its Figure 3."""

from bgpipe.studies.shared.criteria import BARBAULT, lead

CLAIMS = [
    lead(BARBAULT, "Fig. 3: on an image it remains very competitive", "em", "iht", -1),
    lead(BARBAULT, "Fig. 3: hard thresholding reaches the best oSNR", "iht", "em", 0),
]
