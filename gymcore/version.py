"""The version of the core, which plugins' requirements are checked against."""

__version__ = "0.2.0"
