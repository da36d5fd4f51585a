"""Write docs/gallery.md and its pictures: `python scripts/gallery.py`."""

import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from gymcore.envs.registration import plugin_specs
from gymcore_tools.display.summary import Summary
from gymcore_tools.gallery.entries import Entry, entries_of
from gymcore_tools.gallery.preview import Request
from gymcore_tools.gallery.workers import record_all

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/gallery.md"
SIZE, TIMEOUT = (210, 140), 120
#: Its ids stand for other libraries' envs.
LEFT_OUT = {"gymcore-gymnasium"}
#: The repository must hold no frames of other people's artwork. The page gives these reasons.
WITHOUT_PICTURES = {
    "gymcore-atari": "the artwork belongs to the games' publishers",
    "gymcore-mujoco": "the robots' models come from Gymnasium",
    "gymcore-safety": "the robots' models come from Gymnasium",
}

INTRODUCTION = """\
# Gallery

<!-- `python scripts/gallery.py` writes this page and its pictures. Do not edit them by hand. -->

These are the envs of gymcore's own plugins, each in its latest version. A picture is a frame from
early in an episode of random actions. In a space, `…` stands for values that are too long to print.

To see the envs that you have installed, each with a short video, run
[`gymcore list --html envs.html`](cli.md#a-page-of-the-installed-envs) and open that file.
"""


class Section(NamedTuple):
    """One plugin's part of the page."""

    distribution: str
    folder: str
    entries: list[Entry]

    @property
    def has_pictures(self) -> bool:
        """Whether the repository may hold this plugin's frames."""
        return self.distribution not in WITHOUT_PICTURES


def sections() -> list[Section]:
    """Return a section for each plugin in the repository that has envs. All must be installed."""
    found = []
    for path in ROOT.glob("plugins/*/pyproject.toml"):
        project = tomllib.loads(path.read_text("utf-8"))["project"]
        name, groups = project["name"], project.get("entry-points", {}).keys()
        if name not in LEFT_OUT and groups & {"gymcore.envs", "gymcore.namespaces"}:
            found.append(Section(name, path.parent.name, entries_of(name, plugin_specs(name))))
    with_envs = (section for section in found if section.entries)
    # Pictures come first, and the long tables after the short ones.
    return sorted(
        with_envs, key=lambda s: (not s.has_pictures, len(s.entries) > 20, s.distribution)
    )


def picture_path(env_id: str) -> str:
    """Return the path of an env's picture, from `docs/`."""
    return f"images/gallery/{re.sub(r'[^A-Za-z0-9_-]', '-', env_id)}.jpg"


def markdown(parts: list[Section], summaries: Mapping[str, Summary]) -> str:
    """Return the page."""
    lines = [INTRODUCTION]
    for section in parts:
        manual = f"{section.distribution.removeprefix('gymcore-')}.md"
        if not PAGE.with_name(manual).exists():
            manual = f"../plugins/{section.folder}/README.md"
        lines += [f"## {section.distribution}\n"]
        lines += [f"[The plugin's page]({manual}) describes these envs and their arguments.\n"]
        if section.has_pictures:
            lines += [*_picture_table(section.entries, summaries), ""]
        else:
            lines += [f"There are no pictures, because {WITHOUT_PICTURES[section.distribution]}.\n"]
            lines += [*_plain_table(section.entries, summaries), ""]
    return "\n".join(lines)


def _picture_table(entries: list[Entry], summaries: Mapping[str, Summary]) -> Iterator[str]:
    yield "| Picture | Env |\n|---|---|"
    for entry in entries:
        summary = summaries[entry.id]
        text = _lines(
            _title(entry),
            _prose(summary.description),
            f"Observations: `{summary.observation_space}`",
            f"Actions: `{summary.action_space}`",
        )
        yield _row(f"![{entry.id}]({picture_path(entry.id)})", text)


def _plain_table(entries: list[Entry], summaries: Mapping[str, Summary]) -> Iterator[str]:
    yield "| Env | Observations | Actions |\n|---|---|---|"
    is_one_description = len({summaries[entry.id].description for entry in entries}) == 1
    for entry in entries:
        summary = summaries[entry.id]
        text = _lines(_title(entry), "" if is_one_description else _prose(summary.description))
        yield _row(text, f"`{summary.observation_space}`", f"`{summary.action_space}`")


def _title(entry: Entry) -> str:
    others = ", ".join(f"`{each}`" for each in entry.other_ids)
    return f"**`{entry.id}`**" + (others and f" (also {others})")


def _lines(*lines: str) -> str:
    return "<br>".join(filter(None, lines))


def _prose(text: str) -> str:
    """Escape what Markdown would act on, outside the code spans that docstrings use too."""
    entities = r"(`[^`]*`)|[<>&*_\[\]\\]"
    return re.sub(entities, lambda match: match[1] or f"&#{ord(match[0])};", text)


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def main() -> None:
    """Build and draw every env, and change the files only if all of them worked."""
    parts = sections()
    requests = {
        (section.distribution, entry.id): Request(entry.id, SIZE if section.has_pictures else None)
        for section in parts
        for entry in section.entries
    }
    previews = dict(record_all(requests, TIMEOUT))
    summaries, pictures = {}, {}
    for (_, env_id), request in requests.items():
        preview = previews[env_id]
        if preview.error or not preview.summary or (request.size and not preview.jpeg):
            sys.exit(f"{env_id}: {preview.error or 'it does not render rgb_array'}")
        summaries[env_id] = preview.summary
        if preview.jpeg:
            pictures[PAGE.parent / picture_path(env_id)] = preview.jpeg
    for path in set(PAGE.parent.glob("images/gallery/*")) - pictures.keys():
        path.unlink()
    for path, data in pictures.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    PAGE.write_bytes(markdown(parts, summaries).encode())
    print(f"Wrote {len(summaries)} envs and {len(pictures)} pictures to docs/{PAGE.name}.")


if __name__ == "__main__":
    main()
