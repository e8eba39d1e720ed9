"""A planned job."""

from dataclasses import dataclass, field

from bgpipe.pipeline.freshness.order import Order
from bgpipe.pipeline.planning.costs import Cost


@dataclass
class Job:
    """An order, with what Snakemake needs to know of it.

    Attributes
    ----------
    output : str
        Its first output, by which it is known.
    inputs : list of str
        The outputs of other jobs that it reads.
    group : str
        What it may share a cluster's submission with. A job that fails takes its group with it.
    conda : str
        The YAML file of an environment for Snakemake to build.
    """

    output: str
    order: Order
    inputs: list[str] = field(default_factory=list)
    cost: Cost = field(default_factory=Cost)
    group: str = ""
    conda: str = ""
    caption: str = ""
