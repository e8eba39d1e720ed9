from bgpipe.study.running.launch import launch


def job_inputs(output):
    """The job's description, and the files that it reads."""

    def inputs(wildcards):
        job = plan.job(output.format(**wildcards))
        return {"job": job.description, "files": job.inputs}

    return unpack(inputs)


def memory(output):
    return lambda wildcards, attempt: attempt * plan.job(output.format(**wildcards)).cost.mem_mb


def minutes(output):
    return lambda wildcards, attempt: attempt * plan.job(output.format(**wildcards)).cost.minutes


wildcard_constraints:
    block=r".+/seeds=\d+-\d+",
    method=r"(?!data\.nc)[^/]+",
    study="|".join(Studies.model_fields),
    figure="|".join(FIGURES),
