"""Reading the frames of a video."""


def frames_of(container):
    """Return the frames of a video that PyAV has opened, as RGB arrays."""
    # PyAV keeps its converter's threads, and a later fork would wait for them for ever.
    return [frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0)]
