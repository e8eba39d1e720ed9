# The paper's scale, on top of config.yaml: snakemake --cores 2 --configfile config/paper.yaml
seeds: 100

studies:
  robustness:
    eta: [0.1, 0.3, 0.5, 1, 2, 3, 4]
    seeds: 10
  misspecified:
    error: [-40, -25, -15, -5, 0, 5, 15, 25, 40]
    seeds: 10
  sense:
    seeds: 10
  frame_table:
    seeds: 8
    options: {mcmc: {n_sweeps: 3000}, slides: {n_sweeps: 3000}}
  frame_denoise:
    image: [camera, ascent, aero]
    seeds: 2
    options: {mcmc: {n_sweeps: 3000}, mcmc_tv: {n_sweeps: 3000}, slides: {n_sweeps: 1000}}
  compressed_sensing:
    m: [8, 16, 24, 32, 48, 64, 80, 96]
    k: [1, 2, 4, 8, 12, 16, 24, 32, 48]
    seeds: 25
