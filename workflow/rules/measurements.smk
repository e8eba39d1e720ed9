# A restored file's name includes its extension, so its summary and its figure add theirs to it.
SUMMARY = "results/measurements/{restored}.json"
PARAMETERS = "results/measurements.csv"


use rule simulate as restore with:
    input:
        job_inputs(SUMMARY),
    output:
        SUMMARY,
        "results/measurements/{restored}",
        report("results/measurements/{restored}.plot.png", category="Measurements"),
    log:
        "results/logs/measurements/{restored}.log",
    resources:
        mem_mb=memory(SUMMARY),
        runtime=minutes(SUMMARY),
    wildcard_constraints:
        restored=r".+(?<!\.json)(?<!\.plot\.png)",


use rule simulate as tabulate with:
    input:
        job_inputs(PARAMETERS),
    output:
        report(PARAMETERS, category="Measurements"),
    log:
        "results/logs/measurements.log",
    resources:
        mem_mb=memory(PARAMETERS),
        runtime=minutes(PARAMETERS),


rule measurements:
    input:
        lambda wildcards: plan.measurements(),
