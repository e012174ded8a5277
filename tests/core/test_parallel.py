import subprocess
import sys
import threading

import pytest

from handspan.core import parallel


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 7])
def test_a_threaded_map_keeps_the_order(monkeypatch, cores, count):
    monkeypatch.setattr(parallel, "cores", lambda: cores)
    assert parallel.threaded_map(str, range(count)) == list(map(str, range(count)))


def test_helpers_are_reused_even_after_an_error():
    parallel.wait_for_helpers()
    first = parallel.in_background(threading.current_thread).result()
    with pytest.raises(ZeroDivisionError):
        parallel.in_background(lambda: 1 / 0).result()
    assert {parallel.in_background(threading.current_thread).result() for _ in range(50)} == {first}


def test_python_waits_for_a_busy_helper():
    code = "import time; from handspan.core.parallel import *; in_background(lambda: (time.sleep(0.2), print('done')))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "done\n"
