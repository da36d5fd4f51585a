"""Turns what earlier releases stored into today's form. Only an old file gets this imported.

`names.py` finds the classes that old pickles name, and the other modules convert their data.
"""
