from bgpipe.pipeline.binding.rules import PLAIN
from bgpipe.pipeline.freshness.stamps import digest_of

PARAMETERS = "<results>/measurements.csv"
tables = pipeline.jobs(PARAMETERS)

# A wildcard with a comma, a quote or a $ does not survive a cluster's command line.
# So a file with such a name gets this rule to itself, with no wildcard.
odd = {f"restore_{digest_of(n)}": n for n in plan.restored if not re.fullmatch(PLAIN, n)}


wildcard_constraints:
    restored=rf"{PLAIN}(?<!\.json)(?<!\.plot\.png)",


for name, restored in ({"restore": "{restored}"} | odd).items():
    # A restored file's name includes its extension, so its figure and its summary add theirs.
    RESTORED = f"<results>/measurements/{restored}"
    restorations = pipeline.jobs(f"{RESTORED}.json")

    rule:
        name:
            name
        input:
            restorations.sources,
        output:
            restored=RESTORED,
            plot=report(f"{RESTORED}.plot.png", category=pipeline.category("Measurements")),
            record=f"{RESTORED}.json",
        log:
            f"<results>/logs/measurements/{restored}.log",
        params:
            python=restorations.python,
            job=restorations.order,
        resources:
            mem_mb=restorations.mem_mb,
            runtime=restorations.runtime,
        group:
            restorations.group
        conda:
            restorations.environment
        shell:
            "{params.python} -m bgpipe.pipeline restore --job {params.job:q} "
            "--output {output.restored:q} {output.plot:q} --record {output.record:q} > {log:q} 2>&1"


rule tabulate:
    input:
        tables.inputs,
    output:
        table=report(PARAMETERS, category=pipeline.category("Measurements")),
        record="<results>/.records/measurements.json",
    log:
        "<results>/logs/measurements.log",
    params:
        python=tables.python,
        job=tables.order,
    localrule: True
    conda:
        tables.environment
    shell:
        "{params.python} -m bgpipe.pipeline tabulate --job {params.job:q} "
        "--input {input:q} --output {output.table:q} --record {output.record:q} > {log:q} 2>&1"


rule measurements:
    input:
        plan.target("measurements"),
