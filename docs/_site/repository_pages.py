"""A MkDocs hook that gives a page to each file outside `docs/` that the manual links to.

So one relative link works both in the repository and on the site. `README.md` becomes the home
page, other Markdown is rendered, source code is highlighted, and a folder lists its files.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
# Code is matched too, so that what looks like a link inside it is left alone.
LINK = re.compile(r"(?P<code>`+).+?(?P=code)|(?<=\]\()(?P<path>[^)#:\s]+)(?=[)#])", re.S)

#: The path in the repository of each page that this hook has added, by its path on the site.
_origins: dict[str, str] = {}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the top folder's Markdown files, and all that the pages link to, directly or not."""
    _origins.clear()
    waiting = [path.name for path in ROOT.glob("*.md")]
    for file in files.documentation_pages():
        waiting += _targets(f"docs/{file.src_uri}", file.content_string)
    while waiting:
        path = waiting.pop()
        uri = _site_path(path)
        # MkDocs reports the link to a file that does not exist.
        if path.startswith(("docs/", "../")) or uri in _origins or not (ROOT / path).exists():
            continue
        _origins[uri], markdown = path, _markdown_of(path)
        files.append(File.generated(config, uri, content=markdown))
        waiting += _targets(path, markdown)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point each relative link to where its target is on the site."""
    uri = page.file.src_uri
    source = _origins.get(uri, f"docs/{uri}")
    if not source.endswith(".md"):
        page.meta["search"] = {"exclude": True}

    def relink(match: re.Match[str]) -> str:
        if match["path"] is None:
            # In a table, GitHub needs a backslash before a pipe in code, and MkDocs would show it.
            line = markdown[markdown.rfind("\n", 0, match.start()) + 1 : match.start()]
            return match[0].replace("\\|", "|") if line.startswith("|") else match[0]
        target = _site_path(_resolve(source, match["path"]))
        return posixpath.relpath(target, posixpath.dirname(uri) or ".")

    return LINK.sub(relink, markdown)


def _resolve(source: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _targets(source: str, markdown: str) -> list[str]:
    return [_resolve(source, match["path"]) for match in LINK.finditer(markdown) if match["path"]]


def _site_path(path: str) -> str:
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    # Many servers hide a folder whose name begins with a dot, such as `.github`.
    return f"repository/{path.lstrip('.').removesuffix('.md')}.md"


def _markdown_of(path: str) -> str:
    found = ROOT / path
    if found.is_dir():
        names = sorted(each.name for each in found.iterdir())
        shown = [name for name in names if not name.startswith((".", "__pycache__"))]
        return f"# `{path}/`\n\n" + "".join(f"- [`{n}`]({found.name}/{n})\n" for n in shown)
    text = found.read_text("utf-8")
    if found.suffix == ".md":
        return text
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"# `{path}`\n\n{fence}{found.suffix[1:]}\n{text.rstrip()}\n{fence}\n"
