"""The loop's mailbox."""

import threading

from pose_sim.ros.node.mailbox import Mailbox


def test_a_timeout_that_ends_at_once_is_still_a_timeout():
    mailbox = Mailbox()
    for nanoseconds in range(1, 5000):
        mailbox.put(nanoseconds)
        assert mailbox.get(0.0) == nanoseconds
        assert mailbox.get(nanoseconds * 1e-9) is None


def test_no_item_waits_for_the_timeout_while_the_receiver_sleeps():
    there, back = Mailbox(), Mailbox()
    threading.Thread(target=lambda: [back.put(there.get(1e3)) for _ in range(2000)], daemon=True).start()

    assert all(there.put(number) or back.get(1e3) == number for number in range(2000))
