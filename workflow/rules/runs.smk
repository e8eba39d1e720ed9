DATA = "results/runs/{block}/data.nc"
RUN = "results/runs/{block}/{method}.nc"


# Every other rule derives from this one. The numerical libraries are held to `threads`,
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
    run:
        launch(input.job, log[0], threads, resources.tmpdir)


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
