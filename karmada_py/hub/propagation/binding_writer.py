"""Storing a decision: it is charged to the fleet at once, then written, and undone only if the write surely failed."""

import asyncio

from karmada_py.api.objects import Json, Key, annotations_of, key_of, labels_of
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.detection import Draft
from karmada_py.hub.propagation.placer import Placed
from karmada_py.hub.propagation.reporter import Reporter
from karmada_py.hub.propagation.templates import Templates
from karmada_py.kube import ApiError, ConflictError, ForbiddenError, InvalidError, NotFoundError
from karmada_py.placement.bindings import binding_key
from karmada_py.placement.claims import claim_patch


class BindingWriter:
    def __init__(self, context: HubContext, templates: Templates, reporter: Reporter) -> None:
        self.unclaimed: set[Key] = set()  # The bindings whose templates have refused the latest change of claim.
        self._client = context.client
        self._state = context.state
        self._templates = templates
        self._reporter = reporter
        self._assumed: dict[Key, Placed | None] = {}  # Charged and not yet stored; with the decision, if it is waiting.

    def is_assumed(self, key: Key) -> bool:
        return key in self._assumed

    def assume(self, key: Key, placed: Placed) -> None:
        """Charges a decision that must wait for its binding's turn to be written."""
        self._assumed[key] = placed
        self._state.assume(key, placed.binding)

    def awaiting_turn(self, key: Key) -> Placed | None:
        return self._assumed.get(key)

    def restore(self, key: Key) -> None:
        """Charges the fleet for the binding as it is stored."""
        if key in self._assumed:
            del self._assumed[key]
            self._state.assume(key, self._state.bindings.get(key))

    def restore_all(self) -> None:
        for key in list(self._assumed):
            self.restore(key)

    async def store(
        self, template: Json, draft: Draft, stored: Json | None, placed: Placed, now: float
    ) -> tuple[Json, Json]:
        """Writes the claim and the binding where they differ. Returns the template and the binding."""
        key = key_of(placed.binding)
        if stored and _essence(stored) == _essence(placed.binding):
            self.restore(key)
            self._reporter.remember(stored, placed, now)
            return await self.claim(template, draft), stored
        self._assumed[key] = None
        self._state.assume(key, placed.binding)
        claimed, binding = await asyncio.gather(
            self.claim(template, draft), self._write(placed.binding), return_exceptions=True
        )
        if isinstance(binding, BaseException):
            raise binding
        self._reporter.remember(binding, placed, now)
        if isinstance(claimed, BaseException):
            raise claimed
        return claimed, binding

    async def claim(self, template: Json, draft: Draft) -> Json:
        """Returns the template, with the draft's marks."""
        if self.unclaimed:
            self.unclaimed.discard(binding_key(template))
        if (patch := claim_patch(template, draft.template)) is None:
            return template
        result = "error"
        try:
            patched, result = await self._templates.amend(template, patch), "success"
        except NotFoundError as error:
            raise ConflictError(error.code, error.reason, "the template has just been deleted") from None
        except (InvalidError, ForbiddenError):
            if draft.binding is None:
                raise
            self.unclaimed.add(binding_key(template))
            return draft.template  # It is full, or an admission policy guards it. Its binding remembers the claim.
        finally:
            metrics.POLICY_APPLY_ATTEMPTS.labels(result).inc()
        return patched

    async def _write(self, binding: Json) -> Json:
        key = key_of(binding)
        try:
            written = await self._client.save(self._state.bindings.kind(key), binding)
        except ApiError as error:
            if error.code < 500:  # After any other failure the write may have happened, so the charge stays.
                self.restore(key)
            raise
        self._state.bindings.observe(written)
        self.restore(key)
        return written


def _essence(binding: Json) -> tuple[object, ...]:
    metadata = binding["metadata"]
    owned = (metadata.get("finalizers"), metadata.get("ownerReferences"))
    return binding["spec"], labels_of(binding), annotations_of(binding), *owned
