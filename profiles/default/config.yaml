# Snakemake applies this to every run.
force-use-threads: true # a rule only waits for a worker, so it needs no Snakemake of its own
scheduler: greedy # jobs take one core each, which leaves a solver nothing to optimise
