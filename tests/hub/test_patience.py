"""When a binding's status stops waiting for its members."""

import pytest

from karmada_py.api.objects import Key
from karmada_py.hub.propagation.copies import Copy
from karmada_py.hub.propagation.patience import LONGEST_SECONDS, SILENCE_SECONDS, Patience, cannot_wait

WEB, OTHER, NOW = Key("shop", "web"), Key("shop", "other"), 1000.0


@pytest.fixture
def patience():
    patience = Patience()
    assert patience.holds_back(WEB, ["a", "b"], NOW, urgent=False)
    return patience


def test_only_the_last_answer_calls_for_a_write(patience):
    assert [patience.hear(WEB, name, NOW + 1) for name in "ab"] == [True, False]
    assert patience.end(WEB) == NOW


def test_one_silent_member_ends_the_wait_however_busy_the_other_is(patience):
    patience.hear(OTHER, "a", NOW + SILENCE_SECONDS - 1)
    assert patience.overdue(NOW + SILENCE_SECONDS - 1) == []
    assert patience.overdue(NOW + SILENCE_SECONDS) == [WEB]
    assert not patience.holds_back(WEB, ["a", "b"], NOW + SILENCE_SECONDS, urgent=False)
    assert not patience.hear(WEB, "a", NOW + SILENCE_SECONDS)


def test_members_that_are_working_through_a_backlog_are_waited_for_but_not_for_ever(patience):
    ended = []
    for second in range(int(LONGEST_SECONDS) + 5):
        for name in "ab":
            patience.hear(OTHER, name, NOW + second)
        ended += [second for _ in patience.overdue(NOW + second)]
    assert ended == [LONGEST_SECONDS]


def test_bad_news_does_not_wait(patience):
    assert not patience.holds_back(WEB, ["b"], NOW, urgent=True)
    assert not patience.hear(WEB, "a", NOW)


@pytest.mark.parametrize(
    ("spec", "status", "expected"),
    [
        ({}, {"lastScheduledTime": "later"}, False),
        ({"rescheduleTriggeredAt": "now"}, {"lastScheduledTime": "later"}, True),
        ({}, {"schedulerObservingAffinityName": "backup"}, True),
    ],
)
def test_what_the_next_leader_must_know_is_not_held_back(spec, status, expected):
    stored = {"spec": spec, "status": {"lastScheduledTime": "earlier"}}
    scheduled = {"spec": spec, "status": stored["status"] | status}
    assert cannot_wait(stored, scheduled, {"a": Copy(awaited=True)}) is expected
