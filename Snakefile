"""Simulate, estimate and score, collect, plot. docs/configuration.md lists the targets."""

import gc
from pathlib import Path

from snakemake.exceptions import WorkflowError

from bgpipe.study.planning.catalogue import Studies
from bgpipe.study.planning.config import Config
from bgpipe.study.planning.plan import FIGURES, Plan

# Otherwise the collector spends a seventh of a no-op scanning Snakemake's modules.
gc.freeze()
gc.set_threshold(200_000)

# A folder's own configuration, as `bgpipe init` writes it, replaces the packaged one.
OWN = Path("config/config.yaml")


configfile: OWN if OWN.exists() else Path(workflow.basedir, OWN)


report: "workflow/report/overview.rst"


try:
    plan = Plan(Config.checked(config))
    plan.describe()
except ValueError as error:
    raise WorkflowError(str(error)) from None


rule all:
    input:
        plan.everything(),


for target in FIGURES | Studies.model_fields:

    rule:
        name:
            target
        input:
            lambda wildcards, name=target: plan.target(name),


include: "workflow/rules/common.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/summaries.smk"
include: "workflow/rules/measurements.smk"
