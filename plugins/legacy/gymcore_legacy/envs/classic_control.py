"""The plugin gymcore-classic-control, under its old paths."""

from gymcore_legacy._aliases import alias

alias(
    __name__,
    "gymcore.envs.classic_control",
    "acrobot cartpole continuous_mountain_car mountain_car pendulum utils",
)
