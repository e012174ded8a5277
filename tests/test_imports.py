import subprocess
import sys

import handspan


def loaded_by(code):
    listing = f"import sys; {code}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    )


def test_the_command_line_starts_light():
    assert not loaded_by("import handspan.cli.main") & {"numpy", "cv2", "av"}


def test_recognition_needs_no_pytorch():
    code = "import handspan, numpy; handspan.Recognizer().update(numpy.zeros((9, 9, 3), 'u1'), 0)"
    assert "torch" not in loaded_by(code)


def test_every_public_name_resolves():
    assert all(getattr(handspan, name) for name in handspan.__all__)


def test_depth_needs_no_compiler():
    code = "import handspan, numpy; handspan.DepthTracker().detect(numpy.full((60, 80), 0.5), (70, 70, 40, 30))"
    assert "numba" not in loaded_by(code)
