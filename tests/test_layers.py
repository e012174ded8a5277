import ast
import subprocess
import sys
from pathlib import Path

import handspan

ROWS = [
    {"core"},
    {"media", "inference", "model"},
    {"gestures", "tracking", "synth", "depth"},
    {"scoring", "datasets", "streams", "depth_streams", "teaching"},
    {"export", "report"},
    {"training", "predicting", "labelling", "baselines", "batch"},
    {"cli", "web", "control"},
]


def test_no_package_imports_from_above():
    row = {package: number for number, packages in enumerate(ROWS) for package in packages}
    root = Path(handspan.__file__).parent
    for path in root.rglob("[!_]*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("handspan."):
                assert row[node.module.split(".")[1]] <= row[path.relative_to(root).with_suffix("").parts[0]], path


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
