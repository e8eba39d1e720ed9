"""Simulate, estimate, score, collect, plot. docs/configuration.md lists the targets."""

from pathlib import Path

from bgpipe.pipeline.binding import failures
from bgpipe.pipeline.binding.start import Pipeline
from bgpipe.studies.catalogue import built_in

# A folder's own configuration, as `bgpipe init` writes it, replaces the packaged one.
OWN = Path("config/config.yaml")

# A cluster's job needs none: it follows the plan that its run began with.
if workflow.is_main_process:

    configfile: OWN if OWN.exists() else Path(workflow.current_basedir.get_path_or_uri(secret_free=True), OWN)


report: "workflow/report/overview.rst"


pipeline = Pipeline(workflow, config, built_in)
plan = pipeline.plan


pathvars:
    results=plan.results,


rule all:
    input:
        plan.target("all"),


for target in plan.named_targets:

    rule:
        name:
            target
        input:
            lambda wildcards, name=target: plan.target(name),


onerror:
    failures.summarise(workflow)


include: "workflow/rules/common.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/summaries.smk"
include: "workflow/rules/measurements.smk"
