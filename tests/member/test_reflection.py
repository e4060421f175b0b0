from karmada_py.api.conditions import find_condition
from karmada_py.member.apply.reflection import Result, without_copies_statuses, work_status

WORK = {"metadata": {"generation": 1}, "spec": {}}
ENTRY = {"identifier": {"ordinal": 0}, "status": {"text": "very long"}}


def refused(work, result, now):
    return without_copies_statuses(work, work_status(work, [result], now), ValueError("too large"), now)


def test_a_status_that_the_hub_keeps_refusing_is_replaced_by_the_same_one_each_time():
    first = refused(WORK, Result(ENTRY), 100)
    assert first["manifestStatuses"] == [{"identifier": {"ordinal": 0}}]
    assert refused(WORK | {"status": first}, Result(ENTRY), 200) == first


def test_a_refused_status_does_not_hide_why_the_apply_failed():
    status = refused(WORK, Result(ENTRY, "quota exceeded"), 100)
    assert find_condition({"status": status}, "Applied")["message"] == "quota exceeded"
