"""If a binding was deleted and its template was not, its Works still say where everything is."""

import contextlib
from collections.abc import Mapping

from karmada_py.api import kinds, wire
from karmada_py.api.objects import canonical_json
from karmada_py.api.views import Binding, Template, Work
from karmada_py.api.views.policy import policy_of
from karmada_py.errors import KarmadaError
from karmada_py.placement.binding.builder import bare_binding, with_needs
from karmada_py.placement.binding.observation import Rules
from karmada_py.placement.work_status import dispatched_replicas
from karmada_py.workloads.endings import has_ended


def recovered(template: Template, works: Mapping[str, Work], rules: Rules) -> Binding | None:
    """What the new binding is built on."""
    if not (works := {name: work for name, work in _standing(works).items() if work.is_copy_of(template)}):
        return None
    binding, parts = bare_binding(template, None), _parts(template, works)
    if policy_of(template):
        sent = _sent(template, works, rules)
        binding = binding.with_shares({name: sent.get(name, 0) for name in parts or sent})
    return binding.annotated(wire.JOB_COMPLETIONS, canonical_json(parts) if parts else None)


def stand_in(works: Mapping[str, Work], rules: Rules) -> Binding | None:
    """What its pods count for meanwhile. It goes by the Works alone, since the template may not be listed yet."""
    works = {name: work for name, work in _standing(works).items() if _has_pods(work)}
    if manifest := next((work.manifest for _, work in sorted(works.items())), None):
        with contextlib.suppress(KarmadaError):
            binding = with_needs(bare_binding(manifest, None), manifest, rules.interpreters.get(manifest.raw))
            return binding.with_shares(_sent(manifest, works, rules))
    return None


def _standing(works: Mapping[str, Work]) -> dict[str, Work]:
    return {name: work for name, work in works.items() if work.manifest and not work.deleting}


def _has_pods(work: Work) -> bool:
    is_over = work.manifest is None or has_ended(work.manifest.raw, work.reflected)
    return not is_over and wire.NAMES_ONLY not in work.annotations


def _sent(template: Template, works: Mapping[str, Work], rules: Rules) -> dict[str, int]:
    interpreter = rules.interpreters.get(template.raw)
    return {name: dispatched_replicas(work, interpreter) or 0 for name, work in works.items()}


def _parts(template: Template, works: Mapping[str, Work]) -> dict[str, int]:
    """Of a Job's completions. Each Work lists them all, since one may be deleted too, or its part have moved."""
    if not (kinds.JOB.matches(template.raw) and (total := template.spec.get("completions"))):
        return {}
    newest_first = sorted(works.values(), key=lambda work: (work.created, work.key), reverse=True)
    listed = (parts for work in newest_first if sum((parts := work.counts(wire.JOB_COMPLETIONS)).values()) == total)
    own = {name: work.manifest.spec.get("completions", 0) for name, work in works.items() if work.manifest}
    return next(listed, own)
