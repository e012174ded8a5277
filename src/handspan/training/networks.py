"""Taking Google's hand networks from their wheel, in the form in which they are shipped."""

import hashlib
import zipfile
from pathlib import Path

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import made
from handspan.inference.network_files import LANDMARK, LITE_LANDMARK, LITE_PALM, PALM, write_network

# Those of mediapipe 0.10.21.
_SHA256 = {
    PALM: "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
    LANDMARK: "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    LITE_PALM: "e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18",
    LITE_LANDMARK: "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
}


def write_networks(wheel: Path, folder: Path) -> None:
    """From the `mediapipe==0.10.21` wheel, for any platform."""
    for shipped, checksum in _SHA256.items():
        name = f"{shipped.stem}.tflite"
        with error_context(wheel, "cannot be read as a wheel", zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
            model = b"".join(archive.read(member) for member in archive.namelist() if member.endswith(f"/{name}"))
        if hashlib.sha256(model).hexdigest() != checksum:
            raise HandspanError(f"{wheel}: does not hold {name} as mediapipe 0.10.21 has it")
        write_network(made(folder) / shipped.name, model)
