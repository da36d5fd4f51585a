"""The plugin gymcore-box2d, under its old paths."""

from gymcore_legacy._aliases import alias

alias(__name__, "gymcore.envs.box2d", "bipedal_walker car_dynamics car_racing lunar_lander")
