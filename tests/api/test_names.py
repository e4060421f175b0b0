import re

from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.names import MAX_NAME_LENGTH, binding_name, depended_by_label, work_name
from karmada_py.api.objects import Key


def test_names_equal_karmadas():
    assert binding_name("ClusterRole", "system:reader") == "system.reader-clusterrole"
    assert work_name("Deployment", "t", "web") == "web-d8dbd9864"
    assert work_name("Namespace", "", "t") == "t-6bcc48bdf"
    assert depended_by_label(Key("u", "dp-deployment")).endswith("/depended-by-7c9c95dbbc")


@given(st.text(min_size=1) | st.text("ab.", min_size=240, max_size=253))
def test_every_template_name_gives_valid_names(name):
    for derived in (binding_name("ConfigMap", name), work_name("ConfigMap", "shop", name)):
        assert len(derived) <= MAX_NAME_LENGTH
        assert all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in derived.split("."))


def test_long_names_that_differ_at_the_end_stay_apart():
    assert binding_name("ConfigMap", "x" * 252 + "a") != binding_name("ConfigMap", "x" * 252 + "b")
