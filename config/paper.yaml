# The paper's scale, on top of config.yaml: snakemake --cores 2 --configfile config/paper.yaml
seeds: 100

studies:
  robustness:
    eta: [0.1, 0.3, 0.5, 1, 2, 3, 4]
    seeds: 20
  sense:
    seeds: 10
