# bgpipe run --profile workflow/profiles/slurm
executor: slurm
jobs: 50 # submissions at a time
cores: 4 # the most that one submission asks for; it must fit a node
retries: 2 # memory and run time grow with each attempt
latency-wait: 60 # seconds for a shared file system to show an output
rerun-incomplete: true

# Light jobs share a submission: so many blocks of seeds, or so many files.
group-components: {runs: 3, scores: 20, files: 20}

# default-resources:
#   slurm_partition: short
#   slurm_account: my-project

# Without Slurm's accounting database, these two are needed:
# slurm-status-command: squeue
# slurm-no-account: true
