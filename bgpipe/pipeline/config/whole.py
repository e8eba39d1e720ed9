"""The pipeline's whole configuration."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator

from bgpipe.pipeline.config.groups import Group
from bgpipe.pipeline.config.method import STANDARD, Method
from bgpipe.pipeline.config.schema import LIST, Count, Name, Seconds, Strict
from bgpipe.pipeline.config.study import Study, Template

Catalogue = Mapping[str, type[Template]]  # the studies that need no `call`, by name


def _folder(path: str) -> str:
    if Path.cwd().is_relative_to(Path(path).resolve()):
        raise ValueError("the results need a folder of their own")
    return Path(path).as_posix()


class Config(Strict):
    """The whole configuration; docs/configuration.md describes each key."""

    results: Annotated[str, Field(pattern=r"^[\w./+=@ -]+$"), AfterValidator(_folder)] = "results"
    seeds: Count = 10
    timeout: Seconds | None = None
    ignore_upgrades: Annotated[list[str], LIST[0]] = []
    studies: dict[Name, Study] = {}
    methods: dict[Name, Method] = {}
    measurements: dict[Name, Group] = {}

    @classmethod
    def of(cls, config: Mapping[str, Any], catalogue: Catalogue) -> Self:
        """Return the validated configuration, or raise a ValueError that names each bad key."""
        results = str(config.get("results", "results"))
        checked = cls.checked(config, catalogue=catalogue, results=results)
        offered = [STANDARD, *(template.fixed["offers"] for template in catalogue.values())]
        offered += [study.offers for study in checked.studies.values()]
        checked._check_methods(set().union(*offered), {*catalogue, *config.get("studies", ())})
        return checked

    @field_validator("studies", mode="before")
    @classmethod
    def _fill_templates(cls, studies: Any, info: ValidationInfo) -> Any:
        """Leave out the studies that are null, or the text that ``--config`` makes of null."""
        if not isinstance(studies, dict):
            return studies
        catalogue, filled, faults = (info.context or {})["catalogue"], {}, []
        for name, entry in studies.items():
            if entry in (None, "null", "None"):
                continue
            try:
                if isinstance(entry, dict) and "call" in entry:
                    filled[name] = entry
                elif name in catalogue:
                    filled[name] = (
                        catalogue[name].model_validate(entry, context=info.context).study()
                    )
                else:
                    raise ValueError(
                        f"{name!r} needs a call: it is not one of {', '.join(sorted(catalogue))}"
                    )
            except ValidationError as error:
                faults += [fault | {"loc": (name, *fault["loc"])} for fault in error.errors()]
        if faults:
            raise ValidationError.from_exception_data("studies", faults)  # type: ignore[arg-type]
        return filled

    def methods_of(self, name: str) -> dict[str, dict[str, Method]]:
        """Return each setting of each method that a study runs, with those that give them a λ."""
        study = self.studies[name]
        added = {k: m for k in self.methods if (m := self._adapted(k, name))}
        known, wanted = study.offers | added, study.methods or [*study.default_methods, *added]
        sources = [source for m in wanted if m in known and (source := known[m].lam_from)]
        for key, names in {"methods": [*wanted, *sources], "options": study.options}.items():
            if unknown := set(names) - known.keys():
                raise ValueError(
                    f"studies.{name}.{key}: {unknown.pop()!r} is not one of {', '.join(known)}"
                )
        if any(known[source].lam_from or known[source].grid for source in sources):
            raise ValueError("methods: lam_from must name a method with no lam_from and no grid")
        needed = [m for method in wanted for m in (known[method].lam_from, method) if m]
        if "lam" in study.grid and any(known[m].sweep for m in needed):
            raise ValueError(
                f"studies.{name}.grid: 'lam' is the axis of its sweeps; choose another"
            )
        return {m: known[m].but(study.options.get(m)).settings(m) for m in needed}

    def _adapted(self, method: str, name: str) -> Method | None:
        """Return a configured method as this study runs it, or None if it does not."""
        study, entry = self.studies[name], self.methods[method]
        is_listed = method in (study.methods or ())
        if entry.studies is not None and name not in entry.studies:
            return None
        if ":" in entry.call:
            return entry if entry.studies or study.is_open or is_listed else None
        if entry.call not in study.offers:
            return None
        given = {key: getattr(entry, key) for key in entry.model_fields_set - {"call", "options"}}
        return study.offers[entry.call].but(entry.options, **{"label": None} | given)

    def _check_methods(self, built_in: set[str], studies: set[str]) -> None:
        for name, entry in self.methods.items():
            if name.casefold() in {"data", *built_in}:
                raise ValueError(f"methods.{name}: that name is taken; choose another")
            if ":" not in entry.call and entry.call not in built_in:
                raise ValueError(
                    f"methods.{name}.call: {entry.call!r} is neither built in nor 'module:function'"
                )
            if unknown := set(entry.studies or ()) - studies:
                raise ValueError(f"methods.{name}.studies: there is no study {unknown.pop()!r}")
        for name in self.studies:
            self.methods_of(name)
