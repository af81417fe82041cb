import numpy as np

from sos_tf.server import sessions
from sos_tf.server.sessions import PromptStep, Session, Sessions
from tests.support import predicted


def test_adding_photos_keeps_the_one_in_use_and_idle_ones_go(monkeypatch):
    kept = Sessions()
    kept.add("open", "its session")
    kept.get("open")
    for number in range(20):
        kept.add(str(number), number + 1)
    kept.forget()
    assert (kept.get("open"), kept.get("0"), kept.get("19")) == ("its session", None, 20)
    monkeypatch.setattr(sessions, "IDLE", 0)
    kept.forget()
    assert kept.get("open") is None


def test_a_guess_at_a_photo_with_no_count_is_doubtful():
    mask = np.pad(np.ones((16, 16), bool), 8)
    photo = np.dstack([mask * np.uint8(255)] * 3)
    found, guessed = (Session(predicted(photo, [mask], count)).facts() for count in (1, 0))
    assert (found["doubtful"], guessed["doubtful"]) == (False, True)


def test_a_box_starts_afresh():
    steps = [
        PromptStep("keep", (1, 2)),
        PromptStep("box", (0, 0, 9, 9)),
        PromptStep("drop", (3, 4)),
    ]
    correction = sessions.correction_of(steps)
    assert (correction.box, correction.keep, correction.drop) == ((0, 0, 9, 9), (), ((3, 4),))
    steps.insert(2, PromptStep("add", (5, 5, 20, 20)))
    assert sessions.steps_of(sessions.correction_of(steps)) == tuple(steps[1:])
