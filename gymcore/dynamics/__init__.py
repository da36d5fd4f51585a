"""Write an env's rules once, as plain functions, and get a single env and a compiled batch."""

from gymcore.dynamics.arithmetic import clip, power, power32, round32, wrap_around
from gymcore.dynamics.definition import Dynamics
from gymcore.dynamics.env import DynamicsEnv
from gymcore.dynamics.views import StateView

__all__ = [
    "Dynamics",
    "DynamicsEnv",
    "StateView",
    "clip",
    "power",
    "power32",
    "round32",
    "wrap_around",
]
