# The default grid. docs/configuration.md describes every key.
seeds: 10 # realisations of each point, unless a study sets its own

# A study runs every combination of its lists. Set one to null to leave it out.
studies:
  denoise: # fig1, fig2
    p: [0.01, 0.05, 0.1]
    isnr: [0, 5, 10, 20, 30]
  image_denoise: # fig3
    image: [camera] # built-in names, files, folders or patterns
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
  robustness: # auto beside tuned peers, under wider blurs
    p: [0.01]
    isnr: [10]
    eta: [0.1, 0.5, 1, 2, 4]
    seeds: 3
  misspecified: # a PSF whose width is wrong by so many percent
    scene: [stars, camera]
    error: [-25, -10, 0, 10, 25]
    seeds: 2
  sense: # parallel MRI, with every R-th row of k-space
    image: [brain]
    R: [4]
    isnr: [31.9] # plain SENSE then gives the slides' 13.7 dB
    seeds: 2
  frame_table: # short chains; paper.yaml has the full ones
    delta: [1.0e-4]
    seeds: 2
    options: {mcmc: {n_sweeps: 1500}, slides: {n_sweeps: 500}}
  frame_denoise: # a picture in uniform noise within ±delta
    image: [camera]
    delta: [30]
    seeds: 1
    options: {mcmc: {n_sweeps: 600}, mcmc_tv: {n_sweeps: 500}, slides: {n_sweeps: 300}}
  compressed_sensing: # k spikes among 128, from m measurements
    matrix: [gaussian, correlated, binary]
    m: [16, 32, 48, 64, 96]
    k: [2, 4, 8, 16, 32]
  # paired: {noisy: "data/*_noisy.png", reference: "data/*_mean.png"} # your instrument's files

# A study of your own needs only a function; see docs/studies.md.

# Your own method, or another setting of a built-in one, joins every study that it suits.
# methods:
#   chambolle: {call: "my_methods:total_variation", options: {strength: 1.0}}
#   em_half: {call: em, options: {alpha: 0.5}}

# Your own files, for the target `measurements`.
# measurements:
#   cells: {files: ["data/*.tif"], psf: data/bead.npy}
