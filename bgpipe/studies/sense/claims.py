"""What the slides say of SENSE."""

from bgpipe.studies.shared.criteria import CHAARI, lead

CLAIMS = [
    lead(CHAARI, "SENSE: wavelets gain 2.31 dB", "wavelet", "ml", 2.31),
    lead(CHAARI, "SENSE: wavelets with TV gain 2.64 dB", "wavelet_tv", "ml", 2.64),
    lead(CHAARI, "SENSE: TV adds 0.33 dB to wavelets", "wavelet_tv", "wavelet", 0.33),
    lead(CHAARI, "SENSE: wavelets beat TV", "wavelet", "tv", 0),
    lead(CHAARI, "SENSE: TV alone is worse than no regularisation", "ml", "tv", 0),
]
