"""From a configuration to jobs, and from jobs to Snakemake."""
