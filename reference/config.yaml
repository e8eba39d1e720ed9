# The grid of the stored results beside this file; `make reproduce` rebuilds and compares them.
seeds: 3
studies:
  denoise: {p: [0.01], isnr: [10], shape: [64, 64]}
  deconvolve: {p: [0.01], isnr: [10], eta: [0.3, 1], shape: [64, 64]}
