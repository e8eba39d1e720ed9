"""What joins a plan to Snakemake: the rules' functions, reruns, locks and failures."""
