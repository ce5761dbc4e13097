from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import sample_pictures, write_video
from PIL import ExifTags, Image

from rtseg.core.errors import UsageError
from rtseg.video.file import FileSource
from rtseg.video.opening import open_source

COLOURS = np.kron(
    np.array([[(200, 30, 40), (40, 160, 60)], [(20, 20, 20), (230, 235, 250)]], np.uint8),
    np.ones((48, 64, 1), np.uint8),
)


def patch_colours(path):
    picture = next(FileSource(path).frames()).rgb()
    return cv2.resize(picture, (2, 2), interpolation=cv2.INTER_NEAREST_EXACT).astype(int)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("709.mp4", {}),
        ("601.mp4", {"colorspace": 6}),
        ("full.mp4", {"color_range": 2}),
        ("ten.mkv", {"pixels": "yuv422p10le"}),
        ("jpeg.avi", {"codec": "mjpeg", "pixels": "yuvj420p", "colorspace": 5, "color_range": 2}),
        ("late.ts", {"times_ms": list(range(9000, 9800, 40))}),
        ("경기 100%d: a.mp4", {}),
    ],
)
def test_colours_and_clock_do_not_depend_on_how_the_file_was_saved(name, settings):
    path = write_video(Path(name), [COLOURS] * 20, **settings)
    assert np.abs(patch_colours(path) - COLOURS[::48, ::64]).max() <= 4
    assert [(frame.index, float(frame.time)) for frame in FileSource(path).frames()] == [(n, n / 25) for n in range(20)]


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.bmp", "50%d.png"])
def test_a_picture_keeps_its_colours(name):
    cv2.imwrite(name, COLOURS[..., ::-1])
    assert FileSource(Path(name)).is_picture
    assert np.abs(patch_colours(Path(name)) - COLOURS[::48, ::64]).max() <= 4


def assert_shows_colours(frame, scale=1):
    assert frame.size == (128 * scale, 96 * scale)
    assert (
        np.abs(frame.rgb()[24 * scale :: 48 * scale, 32 * scale :: 64 * scale] - COLOURS[::48, ::64].astype(int)).max()
        <= 6
    )


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_video_s_rotation_and_mirroring_are_applied(degrees, is_mirrored):
    stored = np.rot90(COLOURS[:, ::-1] if is_mirrored else COLOURS, -degrees // 90)
    path = write_video(Path("phone.mp4"), [stored] * 7, rotation=degrees, is_mirrored=is_mirrored)
    assert_shows_colours(next(FileSource(path).frames()))
    assert_shows_colours(next(FileSource(path).frames(0.24)))


def save_with_exif(path, orientation, scale=1, **options):
    turn = Image.Transpose
    storing = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    storing += [turn.TRANSPOSE, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    image, exif = Image.fromarray(COLOURS.repeat(scale, 0).repeat(scale, 1)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image = image if orientation == 1 else image.transpose(storing[orientation - 1])
    pillow_heif.register_heif_opener()
    image.save(path, exif=exif.tobytes(), **options)
    return Path(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
def test_all_eight_orientations_of_a_picture_are_applied(suffix):
    for orientation in range(1, 9):
        source = FileSource(save_with_exif(f"{orientation}.{suffix}", orientation))
        assert source.is_picture
        assert_shows_colours(next(source.frames()))


def test_each_picture_in_a_folder_has_its_own_orientation():
    for orientation in range(1, 9):
        save_with_exif(f"{9 - orientation}.jpg", orientation)
    frames = list(open_source(".").frames())
    assert len(frames) == 8
    for frame in frames:
        assert_shows_colours(frame)


@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_a_tiled_heic_is_one_picture(orientation):
    source = FileSource(save_with_exif("phone.heic", orientation, 3, tile_size=128, thumbnails=[64]))
    (frame,) = source.frames()
    assert source.is_picture
    assert_shows_colours(frame, 3)


def test_a_tiled_heic_that_is_cut_short_is_refused():
    path = save_with_exif("phone.heic", 1, 3, tile_size=128)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UsageError, match="not a video or picture"):
        FileSource(path)


def sequence_with(description):
    Path("img1").mkdir()
    cv2.imwrite("img1/000001.png", COLOURS)
    Path("seqinfo.ini").write_bytes(description.encode())
    return open_source(".")


@pytest.mark.parametrize(
    ("description", "rate"),
    [
        ("[Sequence]\nname=100%\nframeRate=30000/1001\n", "30000/1001"),
        ("[sequence]\nframerate = 29.97", "29.97"),
        ("[Sequence]\n;frameRate=60\n# frameRate=60\nframeRate=50 ; was 60", "50"),
        ("\ufeff[Sequence]\r\nname=a\r\n  FrameRate: 30\r\n", "30"),
        ("[Sequence]\nname=a", "25"),
    ],
)
def test_a_sequence_s_stated_rate_is_read(description, rate):
    assert sequence_with(description).rate == Fraction(rate)


@pytest.mark.parametrize(
    "lines", ["frameRate=29,97", "frameRate=0", "frameRate=1/0", "frameRate", "frameRate=25\nframerate=30"]
)
def test_an_unclear_rate_is_refused_unless_one_is_given(lines):
    with pytest.raises(UsageError, match=r"seqinfo\.ini.*--fps"):
        sequence_with(f"[Sequence]\n{lines}")
    assert open_source(".", fps=50).rate == 50


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_tags_that_are_not_utf_8_do_no_harm(name):
    with av.open(write_video(Path("plain.mkv"), [COLOURS] * 2)) as plain, av.open(name, "w") as tagged:
        stream = tagged.add_stream_from_template(plain.streams.video[0])
        tagged.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = "Munchen"
        for packet in plain.demux():
            packet.stream = stream
            tagged.mux([packet] if packet.size else [])
    Path(name).write_bytes(Path(name).read_bytes().replace(b"Munchen", "München".encode("latin-1")))
    assert len(list(FileSource(Path(name)).frames())) == 2


def test_wide_pixels_are_made_square():
    path = write_video(Path("dv.mp4"), [COLOURS] * 2, sample_aspect_ratio=Fraction(3, 2))
    assert next(FileSource(path).frames()).size == (192, 96)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_starting_late_keeps_frame_numbers_at_a_variable_rate(name):
    times = np.cumsum([0, *np.random.default_rng(0).choice([20, 40, 120], 29)]).tolist()
    source = FileSource(write_video(Path(name), [np.roll(COLOURS, n, 1) for n in range(30)], times))
    whole = list(source.frames())
    assert [round(frame.time * 1000) for frame in whole] == times
    for first in (1, 5, 13, 29):
        late = list(source.frames(times[first] / 1000))
        assert [(f.index, f.time) for f in late] == [(f.index, f.time) for f in whole[first:]]
        assert np.array_equal(late[0].planes[0], whole[first].planes[0])


def test_duration_counts_from_the_start():
    source = FileSource(write_video(Path("a.mp4"), sample_pictures()))
    assert [frame.index for frame in source.frames(0.12, 0.2)] == [3, 4, 5, 6, 7]


def test_a_frame_past_the_size_limit_is_refused():
    cv2.imwrite("strip.png", np.zeros((32, 9000), np.uint8))
    with pytest.raises(UsageError, match="9000x32"):
        FileSource(Path("strip.png"))


def test_decoding_is_the_same_where_the_gpu_is_asked_for(short_clip):
    source = FileSource(short_clip)
    for plain, asked in zip(source.frames(), source.frames(on_gpu=True), strict=True):
        assert np.array_equal(plain.planes[0], asked.planes[0])
