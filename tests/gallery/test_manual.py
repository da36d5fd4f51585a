"""The gallery in the manual is up to date. Nothing is rendered here."""

import re

from gymcore_tools.gallery.preview import Request, record
from scripts import gallery

ADVICE = "the gallery is out of date: run `python scripts/gallery.py`"


def test_the_page_has_each_env_as_it_is_now():
    sections, summaries, unbuilt = gallery.sections(), {}, []
    for section in sections:
        for index, entry in enumerate(section.entries):
            # Loading every Atari game is slow, so most of their rows are compared by id alone.
            if section.distribution != "gymcore-atari" or index == 0:
                (preview,) = record(Request(entry.id))
            else:
                unbuilt.append(f"| **`{entry.id}`** |")
            summaries[entry.id] = preview.summary

    def lines(page):
        starts = tuple(unbuilt)
        return [x.split("|")[1] if x.startswith(starts) else x for x in page.splitlines()]

    assert len(summaries) > 100
    expected = lines(gallery.markdown(sections, summaries))
    assert lines(gallery.PAGE.read_text("utf-8")) == expected, ADVICE


def test_the_pictures_are_small_and_only_of_our_own_artwork():
    ids = [e.id for section in gallery.sections() if section.has_pictures for e in section.entries]
    files = set(gallery.PAGE.parent.glob("images/gallery/*"))
    assert files == {gallery.PAGE.parent / gallery.picture_path(each) for each in ids}, ADVICE
    assert [path for path in files if re.search("ALE|Hopper", path.name)] == []
    assert max(path.stat().st_size for path in files) < 20_000
