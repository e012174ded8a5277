import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFile

from handspan import HandspanError, frames
from handspan.media.depth_files import holds_one_frame, read_depths
from handspan.media.images import decode_rgb, read_image
from handspan.media.source import is_photo

RAMP = np.dstack([*np.mgrid[:96, :160], np.full((96, 160), 200)]).astype(np.uint8)
MILLIMETRES = np.arange(500, 500 + 48 * 64, dtype=np.uint16).reshape(48, 64)
SHADES = [Image.new("RGB", (32, 24), (shade,) * 3) for shade in (20, 120, 220)]


def assert_close(image, expected):
    assert image.shape == expected.shape and np.abs(image.astype(int) - expected).mean() < 3


@pytest.mark.parametrize("name", ["a.HEIC", "heic-in-disguise.jpg"])
def test_a_tiled_heic_is_read_whole(tmp_path, name):
    pillow_heif.from_pillow(Image.fromarray(RAMP)).save(tmp_path / name, quality=90, tile_size=64)
    assert b"grid" in (tmp_path / name).read_bytes()
    [frame] = frames(tmp_path, fps=1)
    assert_close(frame.image, RAMP)


@pytest.mark.parametrize("name", ["a.jfif", "a.png", "a.tif", "a.webp", "a.avif", "a.heic"])
def test_exif_orientation_is_applied_once(tmp_path, name):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / name, exif=exif.tobytes())
    assert is_photo(tmp_path / name)
    image = read_image(tmp_path / name)
    assert_close(image, RAMP)
    assert image.flags.writeable


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "I;16"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    path = tmp_path / ("a.jpg" if mode == "CMYK" else "a.png")
    (Image.new(mode, (8, 8), 102 * 257) if mode == "I;16" else Image.new("RGB", (8, 8), (102,) * 3).convert(mode)).save(
        path
    )
    assert_close(decode_rgb(path.read_bytes(), "a"), np.full((8, 8, 3), 102))


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.apng", "a.avif"])
def test_an_animation_is_a_video_with_its_own_times(tmp_path, name):
    SHADES[0].save(tmp_path / name, save_all=True, append_images=SHADES[1:], duration=[40, 200, 40])
    assert not is_photo(tmp_path / name)
    found = list(frames(tmp_path / name))
    assert [frame.time for frame in found] == pytest.approx([0, 0.04, 0.24])
    assert [frame.image.mean() for frame in found] == pytest.approx([20, 120, 220], abs=3)


def test_a_tiffs_pages_need_a_rate_and_extra_views_are_no_frames(tmp_path):
    SHADES[0].save(tmp_path / "pages.tif", save_all=True, append_images=SHADES[1:])
    assert [(f.time, f.image[0, 0, 0]) for f in frames(tmp_path / "pages.tif", fps=2)] == [
        (0, 20),
        (0.5, 120),
        (1, 220),
    ]
    with pytest.raises(HandspanError, match="--fps"):
        list(frames(tmp_path / "pages.tif"))
    SHADES[0].save(tmp_path / "thumbnail.tif", save_all=True, append_images=[SHADES[1].reduce(4)])
    SHADES[0].save(tmp_path / "gain-map.jpg", "MPO", save_all=True, append_images=SHADES[1:])
    for path in (tmp_path / "thumbnail.tif", tmp_path / "gain-map.jpg"):
        assert is_photo(path) and len(list(frames([path], fps=1))) == 1


def test_every_page_of_a_depth_tiff_is_a_frame(tmp_path):
    stack = [MILLIMETRES + 100 * page for page in range(3)]
    cv2.imwritemulti(str(tmp_path / "a.tiff"), stack)
    assert not holds_one_frame(tmp_path / "a.tiff")
    np.testing.assert_allclose(list(read_depths(tmp_path / "a.tiff", None)), np.divide(stack, 1000), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "kind", "channels"),
    [
        *[("a.png", "u2", channels) for channels in (1, 3, 4)],
        *[("a.tif", kind, channels) for kind in ("u2", "f4") for channels in (1, 3)],
        ("a.tif", "f8", 1),
        ("a.tif", "i4", 1),
        ("a.pgm", "u2", 1),
    ],
)
def test_depth_keeps_all_its_bits(tmp_path, name, kind, channels):
    values = MILLIMETRES / 1000 if kind[0] == "f" else MILLIMETRES
    cv2.imwrite(str(tmp_path / name), np.dstack([values.astype(kind)] * channels))
    np.testing.assert_allclose(next(read_depths(tmp_path / name, None)), MILLIMETRES / 1000, rtol=1e-6)


@pytest.mark.parametrize("content", [b"P5 2 1 9000\n\x02\x58\x03\x20", b"P2 2 1 9000\n600 800\n"])
def test_a_pgms_maximum_does_not_scale_its_depth(tmp_path, content):
    (tmp_path / "a.pgm").write_bytes(content)
    np.testing.assert_allclose(next(read_depths(tmp_path / "a.pgm", None)), [[0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize(("side", "cause"), [(10_000, "decoded"), (12_000, "limit"), (30_000, "limit")])
@pytest.mark.filterwarnings("error")
def test_an_oversized_image_is_refused_before_it_is_decoded(tmp_path, monkeypatch, side, cause):
    def load(image):
        raise OSError("decoded")

    SHADES[0].save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    monkeypatch.setattr(ImageFile.ImageFile, "load", load)
    with pytest.raises(HandspanError, match=cause):
        decode_rgb(bytes(content), "a.png")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".bmp"])
@pytest.mark.filterwarnings("error")
def test_a_damaged_image_is_read_or_refused_in_one_line(tmp_path, suffix, capfd):
    pillow_heif.register_heif_opener()
    path, random = tmp_path / f"a{suffix}", np.random.default_rng(0)
    extra = {"save_all": True, "append_images": [SHADES[1].copy()]} if suffix in (".png", ".tif", ".webp") else {}
    Image.fromarray(RAMP[:24, :32]).save(path, compression="tiff_lzw", **extra)
    whole = np.fromfile(path, np.uint8)
    whole[: len(whole) // 2].tofile(path)
    with pytest.raises(HandspanError, match=path.name):
        list(frames(path, fps=1))
    for _ in range(60):
        content = whole.copy()
        content[random.integers(len(content), size=3)] = random.integers(256, size=3)
        content.tofile(path)
        try:
            assert all(frame.image.shape[2] == 3 for frame in frames(path, fps=1))
        except HandspanError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
    assert capfd.readouterr().err == ""
