# Snakemake applies this to every run.
scheduler: greedy # jobs take one core each, which leaves a solver nothing to optimise
rerun-incomplete: true # so that the plain command resumes a run that was killed
show-failed-logs: true
