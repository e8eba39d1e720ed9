# An output's extension is part of its name, so the summary and the figure add theirs to it.


use rule simulate as restore with:
    input:
        job_inputs("results/measurements/{restored}.json"),
    output:
        "results/measurements/{restored}.json",
        "results/measurements/{restored}",
        "results/measurements/{restored}.plot.png",
    log:
        "results/logs/measurements/{restored}.log",
    wildcard_constraints:
        restored=r".+(?<!\.json)(?<!\.plot\.png)",


use rule simulate as tabulate with:
    input:
        job_inputs("results/measurements.csv"),
    output:
        "results/measurements.csv",
    log:
        "results/logs/measurements.log",


rule measurements:
    input:
        lambda wildcards: plan.measurements(),
