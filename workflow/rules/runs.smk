# One thread each: sums differ in their last bits between thread counts.


rule simulate:
    input:
        job_inputs("results/runs/{block}/data.nc"),
    output:
        "results/runs/{block}/data.nc",
    log:
        "results/logs/{block}/data.log",
    threads: 1
    conda:
        ENVIRONMENT
    shell:
        "python -P -m bgpipe.study.job {input.job:q} 2>&1 | tee {log:q} >&2"


use rule simulate as estimate with:
    input:
        job_inputs("results/runs/{block}/{method}.nc"),
    output:
        "results/runs/{block}/{method}.nc",
    log:
        "results/logs/{block}/{method}.log",
