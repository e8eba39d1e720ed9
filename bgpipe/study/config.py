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
        study = self.active[name]
        known, wanted = study.built_in, list(study.methods or study.default_methods)
        for key, names in {"methods": wanted, "options": study.options}.items():
            for method in set(names) - known.keys():
                raise ValueError(
                    f"studies.{name}.{key}: {method!r} is not one of {', '.join(known)}"
                )
        needed = [m for method in wanted for m in (known[method].lam_from, method) if m]
        return {
            m: known[m].model_copy(update={"options": known[m].options | study.options.get(m, {})})
            for m in needed
        }

    @model_validator(mode="after")
    def _methods_exist(self) -> Self:
        for name in self.active:
            self.methods_of(name)
        return self
