"""The plugin gymcore-toy-text, under its old paths."""

from gymcore_legacy._aliases import alias

alias(__name__, "gymcore.envs.toy_text", "blackjack cliffwalking frozen_lake taxi utils")
