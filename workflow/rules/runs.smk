# Each job takes one thread, because sums differ in their last bits between thread counts.
DATA = "<results>/runs/{block}/data.nc"
RUN = "<results>/runs/{block}/{method}.nc"
SCORES = "<results>/scores/{block}.nc"

simulations, estimates, scorings = map(pipeline.jobs, [DATA, RUN, SCORES])


rule simulate:
    input:
        simulations.sources,
    output:
        DATA,
    log:
        "<results>/logs/{block}/data.log",
    params:
        python=simulations.python,
        job=simulations.order,
    resources:
        mem_mb=simulations.mem_mb,
        runtime=simulations.runtime,
    group:
        simulations.group
    conda:
        simulations.environment
    shell:
        "{params.python} -m bgpipe.pipeline simulate --job {params.job:q} "
        "--output {output:q} > {log:q} 2>&1"


rule estimate:
    input:
        data=DATA,
        lam_from=estimates.runs,
        sources=estimates.sources,
    output:
        RUN,
    log:
        "<results>/logs/{block}/{method}.log",
    params:
        python=estimates.python,
        job=estimates.order,
    resources:
        mem_mb=estimates.mem_mb,
        runtime=estimates.runtime,
    group:
        estimates.group
    conda:
        estimates.environment
    shell:
        "{params.python} -m bgpipe.pipeline estimate --job {params.job:q} "
        "--input {input.data:q} {input.lam_from:q} --output {output:q} > {log:q} 2>&1"


rule score:
    input:
        data=DATA,
        runs=scorings.runs,
        sources=scorings.sources,
    output:
        SCORES,
    log:
        "<results>/logs/scores/{block}.log",
    params:
        python=scorings.python,
        job=scorings.order,
    resources:
        mem_mb=scorings.mem_mb,
        runtime=scorings.runtime,
    group:
        scorings.group
    conda:
        scorings.environment
    shell:
        "{params.python} -m bgpipe.pipeline score --job {params.job:q} "
        "--input {input.data:q} {input.runs:q} --output {output:q} > {log:q} 2>&1"
