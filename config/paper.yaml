# The paper's scale, on top of config.yaml: snakemake --cores 2 --configfile config/paper.yaml
seeds: 100
