# The default grid. docs/configuration.md describes every key.
seeds: 10

studies:
  denoise: # fig1, fig2
    p: [0.01, 0.05, 0.1]
    isnr: [0, 5, 10, 20, 30]
  image_denoise: # fig3
    image: [camera] # a built-in name, or a file's path
    isnr: [5, 10, 20]
    seeds: 3
  deconvolve: # fig4, fig5
    p: [0.01]
    isnr: [10]
    eta: [0.05, 0.09, 0.2, 0.3, 0.5, 1.0] # the blur's variance, in pixels squared
  image_deconvolve: # fig6
    image: [camera]
    isnr: [10]
    eta: [0.09, 0.3, 0.5, 1.0]
    seeds: 2
  robustness:
    p: [0.01]
    isnr: [10]
    eta: [0.1, 0.5, 1, 2, 4]
    seeds: 3
  sense:
    image: [brain]
    R: [4]
    isnr: [31.9] # plain SENSE then gives the slides' 13.7 dB
    seeds: 2
  frame_table: # short chains; paper.yaml has the full ones
    delta: [1.0e-4]
    seeds: 2
    options: {mcmc: {n_sweeps: 1500}, slides: {n_sweeps: 500}}
  frame_denoise:
    image: [camera]
    delta: [30]
    seeds: 1
    options: {mcmc: {n_sweeps: 600}, mcmc_tv: {n_sweeps: 500}, slides: {n_sweeps: 300}}
