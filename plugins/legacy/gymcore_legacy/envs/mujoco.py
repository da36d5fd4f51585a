"""The plugin gymcore-mujoco, under its old paths."""

from gymcore_legacy._aliases import alias

alias(
    __name__,
    "gymcore.envs.mujoco",
    "ant_v4 half_cheetah_v4 hopper_v4 humanoid_v4 humanoidstandup_v4 inverted_double_pendulum_v4 "
    "inverted_pendulum_v4 mujoco_env mujoco_rendering reacher_v4 swimmer_v4 walker2d_v4",
)
