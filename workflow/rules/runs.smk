DATA = "results/runs/{block}/data.nc"
RUN = "results/runs/{block}/{method}.nc"


# Every other rule derives from this one. Snakemake pins the numerical libraries to `threads`,
# which is 1 because sums differ in their last bits between thread counts.
rule simulate:
    input:
        job_inputs(DATA),
    output:
        DATA,
    log:
        "results/logs/{block}/data.log",
    threads: 1
    resources:
        mem_mb=memory(DATA),
        runtime=minutes(DATA),
    conda:
        ENVIRONMENT
    shell:
        "python -P -m bgpipe.study.job {input.job:q} 2>&1 | tee {log:q} >&2"


use rule simulate as estimate with:
    input:
        job_inputs(RUN),
    output:
        RUN,
    log:
        "results/logs/{block}/{method}.log",
    resources:
        mem_mb=memory(RUN),
        runtime=minutes(RUN),
