"""Batches whose envs run in other processes.

One `Supervisor` sends commands through a `Hosts` to a `Runner` in each worker, and replaces workers
that are lost. `local` has the processes of `AsyncVectorEnv`, and `sharded` those of a plugin.
"""
