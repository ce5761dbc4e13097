"""Handing a stream to NVDEC. A second software decoder stands in for it."""

import os
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import decode, sample_pictures, write_video

from rtseg.video import nvidia
from rtseg.video.opening import open_source


@pytest.fixture
def twins(monkeypatch):
    made = []

    def twin(software):
        made.append(av.CodecContext.create(software.name, "r"))
        return made[-1]

    monkeypatch.setattr(nvidia, "_twin_on_gpu", twin)
    return made


def small_clip(name):
    return write_video(name, [picture[::8, ::8] for picture in sample_pictures()])


@pytest.mark.parametrize("name", ["clip.mp4", "clip.ts"])
@pytest.mark.parametrize("early_packets", [0, 1, 4, 9])
def test_a_decoder_moves_with_no_picture_lost_or_repeated(twins, name, early_packets):
    with av.open(small_clip(name)) as container:
        decoder, pictures = nvidia.Decoder(container.streams.video[0].codec_context, None), []
        for index, packet in enumerate(container.demux(video=0)):
            decoder.on_gpu = None if index < early_packets else True
            pictures += [picture.to_ndarray(format="rgb24") for picture in decoder.decode(packet)]
    assert (len(twins), np.array_equal(pictures, decode(name)[0])) == (1, True)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_feed_moves_to_nvdec_with_a_gpu_backend(twins, on_gpu):
    clip, own_input = small_clip("clip.ts"), os.dup(0)
    try:
        with open(clip) as file:
            os.dup2(file.fileno(), 0)
        with closing(open_source("-")) as feed:
            frames = list(feed.frames(on_gpu=on_gpu))
    finally:
        os.dup2(own_input, 0)
        os.close(own_input)
    expected = list(open_source(Path(clip)).frames())
    assert (len(twins), frames[-1].index, feed.faults.bad_packets) == (on_gpu, 11, 0)
    assert all(np.array_equal(frame.rgb(), expected[frame.index].rgb()) for frame in frames)


def test_decoding_on_the_cpu_instead_is_said_once(monkeypatch, caplog):
    monkeypatch.setattr(nvidia, "can_decode", lambda: False)
    nvidia._say_that_the_cpu_decodes.cache_clear()
    source = open_source(small_clip("clip.mp4"))
    assert (len(list(source.frames())), caplog.messages) == (12, [])
    assert len(list(source.frames(on_gpu=True))) == 12
    assert caplog.messages == ["NVDEC does not open, so the CPU decodes"]
