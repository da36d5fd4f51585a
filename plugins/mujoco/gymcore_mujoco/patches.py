"""Noticing that a user has patched a robot's classes, or the functions that they call.

A patch is written for one env, so a batch can neither skip it nor run it on stacked arrays. A
changed constant needs no notice, as the batch reads the same global as the single env.
"""

from gymcore.utils.overrides import ClassWatch

#: This package's env classes, as they were defined.
STANDARD_CLASSES = ClassWatch()
