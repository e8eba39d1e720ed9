"""The pipeline's whole configuration, validated once."""

from typing import Self

from pydantic import model_validator

from bgpipe.study.planning.catalogue import Method, Studies, Study
from bgpipe.study.planning.groups import Group
from bgpipe.study.planning.schema import Count, Name, Strict


class Config(Strict):
    """The whole configuration."""

    seeds: Count = 10
    studies: Studies = Studies.model_construct()
    methods: dict[Name, Method] = {}
    measurements: dict[Name, Group] = {}

    @property
    def active(self) -> dict[str, Study]:
        """The studies that are configured, by name."""
        return {name: study for name, study in self.studies if study is not None}

    def methods_of(self, name: str) -> dict[str, Method]:
        """Return the methods that a study runs, with any that they take their λ from."""
        study = self.active[name]
        added = {k: m for k, entry in self.methods.items() if (m := self._adapted(entry, name))}
        known, wanted = study.built_in | added, study.methods or [*study.default_methods, *added]
        sources = [known[m].lam_from for m in wanted if m in known and known[m].lam_from]
        for key, names in {"methods": [*wanted, *sources], "options": study.options}.items():
            if unknown := set(names) - known.keys():
                raise ValueError(
                    f"studies.{name}.{key}: {unknown.pop()!r} is not one of {', '.join(known)}"
                )
        if any(known[str(source)].lam_from for source in sources):
            raise ValueError("methods: lam_from must name a method that has no lam_from itself")
        needed = [m for method in wanted for m in (known[method].lam_from, method) if m]
        return {m: known[m].with_options(study.options.get(m, {})) for m in needed}

    def _adapted(self, entry: Method, name: str) -> Method | None:
        """Return a configured method as this study runs it, or None if it does not."""
        study, is_built_in = self.active[name], ":" not in entry.call
        if entry.studies is not None and name not in entry.studies:
            return None
        if not is_built_in:
            return entry if entry.studies or study.is_linear else None
        if entry.call not in study.built_in:
            return None
        given = entry.model_dump(exclude_unset=True, exclude={"call", "options"})
        return study.built_in[entry.call].model_copy(update=given).with_options(entry.options)

    @model_validator(mode="after")
    def _methods_exist(self) -> Self:
        built_in = {name for kind in Study.kinds() for name in kind.built_in}
        for name, entry in self.methods.items():
            if name.casefold() in {"data", *built_in}:
                raise ValueError(f"methods.{name}: that name is taken; choose another")
            if ":" not in entry.call and entry.call not in built_in:
                raise ValueError(
                    f"methods.{name}.call: {entry.call!r} is neither built in nor 'module:function'"
                )
            if unknown := set(entry.studies or ()) - Studies.model_fields.keys():
                raise ValueError(f"methods.{name}.studies: there is no study {unknown.pop()!r}")
        for name in self.active:
            self.methods_of(name)
        return self
