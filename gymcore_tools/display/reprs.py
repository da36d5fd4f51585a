"""What a notebook shows for an env and for the registry."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from html import escape
from typing import TYPE_CHECKING, Any

from gymcore_tools.display.media import data_url, encode_picture
from gymcore_tools.display.summary import error_text, one_line, summarize, terminal_text

if TYPE_CHECKING:
    from gymcore.core import Env
    from gymcore.envs.registration.survey import Survey

_LEFT = 'style="text-align:left"'


def block(content: str, style: str = "") -> str:
    """Return HTML in an element where the notebook does not take dollar signs for formulas."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{content}</div>'


def rgb_drawer(inner: Env) -> Callable[[], Any] | None:
    """Return a function that draws an unwrapped env whatever its render mode, if it can do so."""
    is_offered = "rgb_array" in inner.metadata.get("render_modes", ())
    return getattr(inner, "_draw_rgb_array", None) if is_offered else None


def env_html(env: Env) -> str:
    """Return an env's summary and current frame. Its episode stays as it is."""
    summary, spec = summarize(env), env.unwrapped.spec
    title = type(env.unwrapped).__name__ if spec is None else spec.id
    facts = {
        "Observations": summary.observation_space,
        "Actions": summary.action_space,
        "Step limit": summary.max_episode_steps,
        "Render mode": env.render_mode,
        "Wrappers": ", ".join(_wrapper_names(env)) or None,
    }
    rows = "".join(
        f"<tr><th {_LEFT}>{label}</th>{_cells('td', [value])}</tr>"
        for label, value in facts.items()
        if value is not None
    )
    try:
        frame = _frame_html(env)
    except Exception as error:  # the summary is still worth showing
        frame = _note(f"No frame: {error_text(error)}")
    text = f"<b>{escape(title)}</b><p>{escape(summary.description)}</p><table>{rows}</table>"
    return block(f"<div>{text}</div><div>{frame}</div>", "display:flex;flex-wrap:wrap;gap:1em")


def registry_html(found: Survey) -> str:
    """Return a table of the envs, and the errors of plugins that failed to load."""
    rows = []
    for key in sorted(found.envs, key=lambda key: (str(found.env_owners.get(key, "")), key)):
        spec, plugin = found.envs[key], found.env_owners.get(key, "registered by this program")
        values = key, plugin, spec.max_episode_steps, spec.reward_threshold
        rows.append(f"<tr>{_cells('td', values)}</tr>")
    head = _cells("th", ["Id", "Plugin", "Step limit", "Reward threshold"])
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    failures = "".join(_note(f"Unavailable: {one_line(each)}") for each in found.failures)
    return block(f'<div style="max-height:30em;overflow:auto">{table}</div>{failures}')


def _frame_html(env: Env) -> str:
    if env.has_wrapper_attr("has_reset") and not env.get_wrapper_attr("has_reset"):
        return _note("Call reset() to see a frame.")
    # Not through the wrappers, whose `render` may empty a list of frames or show a window.
    inner = env.unwrapped
    draw = inner.render if inner.render_mode in ("rgb_array", "ansi") else rgb_drawer(inner)
    if draw is None:
        can_render = "rgb_array" in inner.metadata.get("render_modes", ())
        return _note('Pass render_mode="rgb_array" to see a frame.') if can_render else ""
    generator = inner.np_random.bit_generator
    state = generator.state
    try:
        frame = draw()
    finally:
        generator.state = state  # some envs draw random numbers as they render
    if isinstance(frame, str):
        return f"<pre>{escape(terminal_text(frame))}</pre>"
    source = data_url("image/png", encode_picture(frame, "png"))
    return f'<img src="{source}" alt="The current frame" style="max-width:100%;max-height:320px">'


def _wrapper_names(env: Any) -> Iterable[str]:
    while env is not env.unwrapped:
        yield type(env).__name__
        env = env.env


def _cells(tag: str, values: Iterable[object]) -> str:
    texts = ("" if value is None else escape(one_line(value)) for value in values)
    return "".join(f"<{tag} {_LEFT}>{text}</{tag}>" for text in texts)


def _note(text: str) -> str:
    return f"<p><i>{escape(text)}</i></p>"
