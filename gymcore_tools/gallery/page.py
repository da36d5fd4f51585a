"""The gallery as one HTML file that needs no other."""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from tqdm import tqdm

from gymcore import logger
from gymcore._internal.files import write_atomically
from gymcore.envs.registration import EnvSpec, registry
from gymcore.envs.registration.survey import Survey
from gymcore.error import DependencyNotInstalled, InvalidValue
from gymcore.utils.extras import require
from gymcore.utils.video import VideoWriter
from gymcore_tools.display.media import data_url
from gymcore_tools.display.summary import one_line
from gymcore_tools.gallery.entries import Entry, entries_of
from gymcore_tools.gallery.preview import Preview, Request
from gymcore_tools.gallery.workers import record_all

_SIZE = 320, 240


def write_page(found: Survey, path: str, timeout: float) -> dict[str, Preview]:
    """Write the page for the envs in `found`, and return their previews by id."""
    path = os.path.expanduser(path)
    _check_destination(path)
    size, video = _available_media()
    specs: dict[Any, list[EnvSpec]] = defaultdict(list)
    for env_id, spec in found.envs.items():
        specs[found.env_owners.get(env_id)].append(spec)
    sections = {
        str(plugin or "Registered by this program"): entries_of(plugin.name if plugin else "", own)
        for plugin, own in specs.items()
    }
    # A worker looks up a plugin's id for itself, but cannot know what this process registered.
    requests = {
        (title, entry.id): Request(registry._own.get(entry.id, entry.id), size, video)
        for title, entries in sorted(sections.items())
        for entry in entries
    }
    with closing(record_all(requests, timeout)) as results:
        is_hidden = not sys.stderr.isatty()
        bar = tqdm(results, total=len(requests), unit="env", leave=False, disable=is_hidden)
        previews = dict(sorted(bar, key=lambda result: result[0]))
    page = _page(dict(sorted(sections.items())), previews, found.failures)
    write_atomically(path, lambda file: file.write(page.encode()))
    return previews


def _check_destination(path: str) -> None:
    """Refuse a bad path now, and not after minutes of work."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise InvalidValue(f"--html: expected the path of a regular file, found {path!r}")
    folder = Path(path).resolve().parent
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InvalidValue(f"--html: cannot write in {str(folder)!r}: {error.strerror}") from error


def _available_media() -> tuple[tuple[int, int] | None, bool]:
    """Return the size of the pictures, if there can be any, and whether there can be videos."""
    size = None
    try:
        require("pygame", "render")
        size = _SIZE
        VideoWriter.require_encoder()
    except DependencyNotInstalled as error:
        logger.warn(f"the page will have no {'videos' if size else 'pictures'}: {error}")
        return size, False
    return size, True


def _text(value: object) -> str:
    return escape(one_line(value))


def _page(
    sections: Mapping[str, list[Entry]],
    previews: Mapping[str, Preview],
    failures: Sequence[Exception],
) -> str:
    links, parts = [], []
    for number, (title, entries) in enumerate(sections.items()):
        cards = "\n".join(_card(entry, previews[entry.id]) for entry in entries)
        links.append(f'<a href="#plugin-{number}">{_text(title)} ({len(entries)})</a>')
        parts.append(
            f'<section id="plugin-{number}"><h2>{_text(title)}</h2>\n'
            f'<div class="cards">\n{cards}\n</div></section>'
        )
    if failures:
        errors = "".join(f'<p class="error">{_text(each)}</p>' for each in failures)
        links.append(f'<a href="#unavailable">Unavailable ({len(failures)})</a>')
        parts.append(f'<aside id="unavailable"><h2>Unavailable plugins</h2>{errors}</aside>')
    template = Template((files(__package__) / "page.html").read_text("utf-8"))
    return template.substitute(links="\n".join(links), sections="\n".join(parts))


def _card(entry: Entry, preview: Preview) -> str:
    facts: dict[str, object] = {}
    parts = [f"<figure>{_figure(entry, preview)}</figure>", f"<h3>{_text(entry.id)}</h3>"]
    if (summary := preview.summary) is not None:
        parts.append(f"<p>{_text(summary.description)}</p>" if summary.description else "")
        facts["Observations"], facts["Actions"] = summary.observation_space, summary.action_space
        facts["Step limit"] = summary.max_episode_steps
    facts["Other ids"] = ", ".join(entry.other_ids)
    rows = (f"<dt>{name}</dt><dd>{escape(str(fact))}</dd>" for name, fact in facts.items() if fact)
    parts.append(f"<dl>{''.join(rows)}</dl>")
    if preview.error:
        parts.append(f'<p class="error">{_text(preview.error)}</p>')
    return f"<article>{''.join(parts)}</article>"


def _figure(entry: Entry, preview: Preview) -> str:
    if preview.jpeg is None:
        return "No picture" if preview.text is None else f"<pre>{escape(preview.text)}</pre>"
    picture, label = data_url("image/jpeg", preview.jpeg), f"{_text(entry.id)} under random actions"
    if preview.mp4 is None:
        return f'<img src="{picture}" alt="{label}">'
    return (
        f'<video src="{data_url("video/mp4", preview.mp4)}" poster="{picture}" '
        f'aria-label="{label}" preload="none" loop muted playsinline></video>'
    )
