"""The pipeline's whole configuration, validated once."""

from typing import Self

from pydantic import model_validator

from bgpipe.study.catalogue import Method, Studies, Study
from bgpipe.study.groups import Group
from bgpipe.study.schema import Count, Name, Strict


class Config(Strict):
    """The whole configuration."""

    seeds: Count
    studies: Studies
    measurements: dict[Name, Group] = {}

    @property
    def active(self) -> dict[str, Study]:
        """The studies that are configured, by name."""
        return {name: study for name, study in self.studies if study is not None}

    def methods_of(self, name: str) -> dict[str, Method]:
        """Return the methods that a study runs, with any that they take their λ from."""
        study, chosen = self.active[name], {}
        for method in study.methods or study.default_methods:
            if method not in study.built_in:
                known = ", ".join(study.built_in)
                raise ValueError(f"studies.{name}.methods: {method!r} is not one of {known}")
            if source := study.built_in[method].lam_from:
                chosen[source] = study.built_in[source]
            chosen[method] = study.built_in[method]
        return chosen

    @model_validator(mode="after")
    def _methods_exist(self) -> Self:
        for name in self.active:
            self.methods_of(name)
        return self
