"""The plot that the training examples end with."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure


def new_file(text):
    """Read an argument that names a file to write, so that a slip shows before training does."""
    path = Path(text)
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent} to save {path.name} in")
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"expected a file, found the folder {path}")
    return path


def picture_file(text):
    """Read an argument that names a picture to write."""
    path = new_file(text)
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise argparse.ArgumentTypeError(f"expected a name like curve.png, found {path.name}")
    return path


def plot(times, returns, final, window):
    """Plot each return, their mean over `window` episodes and the final one. Return the axes."""
    axes = Figure(figsize=(7, 4), layout="constrained").subplots()
    window = min(window, len(returns))
    averages = np.convolve(returns, np.ones(window) / window, "valid")
    axes.plot(times, returns, ".", markersize=2, alpha=0.35, label="one episode")
    axes.plot(times[window - 1 :], averages, color="navy", label=f"mean of the last {window}")
    axes.axhline(final, color="darkorange", linestyle="--", label=f"final policy: {final:.3g}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", markerscale=4, frameon=False)
    return axes


def save(axes, path):
    """Write the plot, and say where."""
    axes.figure.savefig(path, dpi=120)
    print(f"Saved the learning curve as {path}")
