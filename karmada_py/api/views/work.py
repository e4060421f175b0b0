"""What one member should hold, and what it has answered."""

from collections.abc import Sequence

from karmada_py.api import names, wire, works
from karmada_py.api.objects import Json, Key
from karmada_py.api.views.base import Derived, Field, ObjectView
from karmada_py.api.views.template import Template


class Work(ObjectView):
    workload = Field[Json | None]("spec.workload", None)
    suspended = Field("spec.suspendDispatching", False)
    preserves = Field("spec.preserveResourcesOnDeletion", False)
    manifest_statuses = Field[Sequence[Json]]("status.manifestStatuses", ())

    @Derived
    def cluster(self) -> str:
        return names.cluster_of_namespace(self.key.namespace) or ""

    @property
    def binding(self) -> Key | None:
        return works.binding_of(self.raw)

    @property
    def is_standing(self) -> bool:
        return works.is_standing(self.raw)

    @property
    def answer(self) -> Json | None:
        return works.current_answer(self.raw)

    @property
    def only_observes(self) -> bool:
        return wire.OBSERVES in self.annotations

    @property
    def is_unwritten(self) -> bool:
        """Whether its manifest says nothing of what its member has."""
        return self.only_observes or wire.NAMES_ONLY in self.annotations

    @property
    def is_acknowledged(self) -> bool:
        """Whether its member has seen it as it stands. A suspended Work has no `answer` to say so."""
        return self.condition(wire.DISPATCHING).get("observedGeneration") == self.generation

    @property
    def reflected(self) -> Json | None:
        """The status of its object, as the member last gave it."""
        return next((each.get("status") for each in self.manifest_statuses), None)

    @Derived
    def manifest(self) -> Template | None:
        manifest = works.manifest_of(self.raw)
        return Template(manifest) if manifest else None

    def observing(self) -> "Work":
        return self.set(Work.suspended, True).annotated(wire.OBSERVES, "true")

    def carrying(self, manifest: Template) -> "Work":
        return self.set(Work.workload, {"manifests": [manifest.raw]})

    def is_copy_of(self, template: Template) -> bool:
        """False for a Work left by an earlier object of the same name."""
        return not self.manifest or self.manifest.annotations.get(wire.TEMPLATE_UID, template.uid) == template.uid
