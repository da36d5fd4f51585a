"""Toy text against envpool and Gymnasium: batches and single envs."""

import harness

# Our id, and envpool's for the same task.
TASKS = {"FrozenLake-v1": "FrozenLake-v1", "Taxi-v4": "Taxi-v3", "Blackjack-v1": "Blackjack-v1"}


def main(num_envs=4096, batch_steps=201, single_steps=20_000):
    """Print the table. 201 steps take in one of Taxi's resets."""
    harness.heading("gymnasium", "envpool")
    for env_id, envpool_id in TASKS.items():
        rates = harness.against_envpool(env_id, num_envs, batch_steps, envpool_id)
        harness.row(f"{env_id}, {num_envs:,} envs", "envpool", rates)
    for env_id in TASKS:
        rates = harness.against_gymnasium(env_id, single_steps)
        harness.row(f"{env_id}, one env", "Gymnasium", rates)


if __name__ == "__main__":
    main()
