"""Reading generated HTML, and the pictures and videos inside it."""

import io
from html.parser import HTMLParser
from urllib.request import urlopen
from xml.etree.ElementTree import TreeBuilder

import av
import imageio.v3 as iio

from tests.support.videos import frames_of

_WITHOUT_END = {"img", "input", "meta"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in _WITHOUT_END:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parse(html):
    """Return the page as an ElementTree element."""
    parser = _Parser()
    parser.feed(f"<root>{html}</root>")
    return parser.tree.close()


def text(element):
    return "".join(element.itertext())


def _contents(url):
    assert url.startswith("data:")
    with urlopen(url) as data:
        return data.read()


def picture(url):
    return iio.imread(_contents(url))


def video(url):
    """Return the frames and the frame rate."""
    with av.open(io.BytesIO(_contents(url))) as file:
        return frames_of(file), file.streams.video[0].average_rate
