"""The format of a profile file."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from karmada_py.api.models.base import Part


class PluginEntry(Part):
    name: str
    enabled: bool = True
    weight: float | None = Field(default=None, ge=0, le=1000)
    args: dict[str, Any] = Field(default_factory=dict)


class ProfileFile(Part):
    api_version: Literal["karmada-py.io/v1alpha1"] = "karmada-py.io/v1alpha1"
    kind: Literal["SchedulerProfile"] = "SchedulerProfile"
    base: Literal["default", "karmada"] = "default"
    plugins: list[PluginEntry] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_each_plugin_once(self) -> Self:
        names = [entry.name for entry in self.plugins]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"plugin {repeated[0]} is listed twice")
        return self
