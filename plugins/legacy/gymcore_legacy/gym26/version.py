"""The version of Gym that the stand-in reports."""

VERSION = "0.26.2"
