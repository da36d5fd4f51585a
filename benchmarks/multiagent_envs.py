"""The particle envs against mpe2: compiled batches and single envs."""

import importlib

import harness

import gymcore

NAMES = "simple_spread-v4", "simple_tag-v4", "simple_adversary-v3"


def stepping_mpe2(name, actions):
    """Return a workload of the usual loop over a `parallel_env`."""
    env = importlib.import_module(f"mpe2.{name.replace('-', '_')}").parallel_env()
    env.reset(seed=0)

    def work():
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return len(actions)

    return work


def stepping_batch(envs, batches):
    """Return a workload that counts the envs' real steps, and not those that only reset."""
    envs.reset(seed=0)

    def work():
        resets = 0
        for actions in batches:
            resets += envs.step(actions)[3].sum()
        return len(batches) * envs.num_envs - resets

    return work


def main(num_envs=1024, steps=250):
    """Print the table."""
    harness.heading("mpe2")
    workloads = []
    for name in NAMES:
        env = gymcore.make(f"MPE/{name}")
        envs = gymcore.make_vec(f"MPE/{name}", num_envs, "compiled", {"num_threads": 1})
        actions = harness.draw_actions(env.action_space, steps)
        workloads += [
            stepping_batch(envs, harness.draw_actions(envs.action_space, steps // 5 + 2)),
            harness.stepping_single(env, actions),
            stepping_mpe2(name, actions),
        ]
    rates = harness.best_rates(*workloads)
    for index, name in enumerate(NAMES):
        batch, single, peer = rates[3 * index : 3 * index + 3]
        harness.row(f"{name}, {num_envs:,} envs", "mpe2", (batch, peer))
        harness.row(f"{name}, one env", "mpe2", (single, peer))


if __name__ == "__main__":
    main()
