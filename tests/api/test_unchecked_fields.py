"""The parts of our objects that no API server checks can hold anything."""

from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.conditions import is_true
from karmada_py.api.objects import key_of
from karmada_py.api.works import describe_work, manifest_of

FIELDS = st.sampled_from(["apiVersion", "kind", "metadata", "name", "namespace", "type", "status"])
anything = st.recursive(
    st.sampled_from([None, 1, "", "True", "Failed"]), lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner)
)


@given(anything)
def test_a_condition_is_found_among_whatever_a_custom_status_holds(junk):
    assert is_true({"status": {"conditions": [junk, {"type": "Ready", "status": "True"}]}}, "Ready")
    assert not is_true({"status": {"conditions": junk}}, "Ready")


@given(anything)
def test_a_works_manifest_is_read_only_if_it_names_an_object(metadata):
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    work = {"metadata": {"name": "w"}, "spec": {"workload": {"manifests": [manifest]}}}
    assert describe_work(work) == (f"Secret {key_of(manifest)}" if manifest_of(work) else "Work w")
