"""pynput's desktop as macOS behaves, with a stand-in for the library."""

import sys
import threading
from unittest import mock

import pytest

from handspan import HandspanError


class Listener(threading.Thread):
    """As pynput's on macOS: ready even when its event tap could not be made, and then it ends."""

    IS_TRUSTED, taps, starts = True, True, True

    def __init__(self, on_press):
        super().__init__(daemon=True)
        self.ready, self.over = threading.Event(), threading.Event()
        self.wait, self.stop = self.ready.wait, self.over.set

    def run(self):
        if self.starts:
            self.ready.set()
        if self.taps:
            self.over.wait()


@pytest.fixture
def mac(monkeypatch):
    pytest.importorskip("mss", reason="the control extra is not installed")
    from handspan.control import pynput_desktop

    library = mock.MagicMock()
    library.keyboard.Listener = Listener
    monkeypatch.setitem(sys.modules, "pynput", library)
    monkeypatch.setattr("mss.MSS", mock.MagicMock())
    monkeypatch.setattr(pynput_desktop, "sys", mock.Mock(platform="darwin"))
    monkeypatch.setattr(pynput_desktop, "_START_SECONDS", 1)
    desktop = pynput_desktop.PynputDesktop()
    yield desktop, library
    desktop.close()


def test_a_notch_is_100_pixels_in_the_right_direction(mac):
    desktop, library = mac
    desktop.scroll(1, -5)
    library.mouse.Controller().scroll.assert_called_once_with(-10, -50)


@pytest.mark.parametrize("fault", ["IS_TRUSTED", "taps", "starts"])
def test_it_refuses_to_run_without_a_stop_key(mac, monkeypatch, fault):
    monkeypatch.setattr(Listener, fault, False)
    with pytest.raises(HandspanError, match=r"stop key.*Input Monitoring"):
        mac[0].watch("esc", lambda: None)


def test_losing_the_stop_key_stops(mac):
    desktop, stopped = mac[0], threading.Event()
    desktop.watch("esc", stopped.set)
    assert not stopped.is_set()
    desktop._listener.stop()
    assert stopped.wait(5)
