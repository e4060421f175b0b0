from karmada_py.runtime import events


def test_routine_events_are_shed_in_a_burst_and_not_after_it(monkeypatch):
    recorder, now = events.EventRecorder(None, "test"), [100.0]
    monkeypatch.setattr(events.time, "monotonic", lambda: now[0])

    def allowed():
        return sum(recorder.has_routine_allowance() for _ in range(100))

    assert allowed() == 25
    now[0] += 3
    assert allowed() == 3
    now[0] += 3600
    assert allowed() == 25
