"""A job as its command receives it, and the fingerprint of what it stands on."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from bgpipe.pipeline.freshness import libraries
from bgpipe.pipeline.freshness.code import Code, survey
from bgpipe.pipeline.freshness.stamps import contents, digest_of, watch


@dataclass
class Order:
    """What a job is to do. Only its paths are left to the rule.

    Attributes
    ----------
    kind : str
        Its module under ``bgpipe.pipeline.jobs``.
    settings : dict
        That module's argument.
    calls, files : list of str
        The ``module:function`` that it calls, and the user's files that those read.
    guest, environment : str
        A method's ``module:function``, if it runs in a Python environment of its own; and that
        environment's folder, unless Snakemake builds it.
    ignore_upgrades : list of str
        The libraries whose versions do not count.
    timeout : float or None
        The seconds that each call of a method may take.
    planned : dict
        The `parts` as they were when the job was planned.
    """

    kind: str
    settings: dict[str, Any]
    calls: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    guest: str = ""
    environment: str = ""
    ignore_upgrades: list[str] = field(default_factory=list)
    timeout: float | None = None
    planned: dict[str, str] = field(default_factory=dict)

    @property
    def module(self) -> str:
        """The module that does the job."""
        return f"bgpipe.pipeline.jobs.{self.kind}"

    @property
    def fingerprint(self) -> str:
        """The fingerprint that the job's result should bear."""
        return digest_of(self.planned)

    @property
    def is_built_in(self) -> bool:
        """Whether the job runs none of a user's code."""
        return not self.guest and all(call.startswith("bgpipe.") for call in self.calls)

    def code(self) -> list[Code]:
        """Survey the job's module, its calls and its guest."""
        return [survey(self.module), survey(*self.calls), survey(*filter(None, [self.guest]))]

    def parts(self, inputs: list[str]) -> dict[str, str]:
        """Hash what the job stands on as it is now, given the fingerprints of its inputs."""
        for file in self.files:
            watch(file)
        installed = libraries.listing(self.environment) if self.environment else []
        return {
            "settings": digest_of(self.settings),
            "code": digest_of([code.digest for code in self.code()]),
            "files": digest_of([*map(contents, self.files), *installed]),
            "inputs": digest_of(inputs),
        }

    def to_json(self) -> str:
        """Return the order as text, without the fields that are empty."""
        fields = {name: value for name, value in asdict(self).items() if value or value == {}}
        return json.dumps(fields, separators=(",", ":"))
