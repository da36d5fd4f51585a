"""A batch whose envs are shared out among processes anywhere, for a backend plugin to build on.

The plugin writes a `Hosts`, which starts processes and carries bytes to the `Shard` in each.
`ShardedVectorEnv` does the rest.
"""

from gymcore.vector.distributed.hosts import Hosts
from gymcore.vector.distributed.sharded.env import ShardedVectorEnv
from gymcore.vector.distributed.sharded.runner import Shard

__all__ = ["Hosts", "Shard", "ShardedVectorEnv"]
