"""The MuJoCo robots: the threaded batch against envpool and Gymnasium, and single envs."""

import gymnasium
import harness
import mujoco

import gymcore

NUM_ENVS = 32


def against_gymnasiums_batches(env_id, steps):
    """Return the rates of our batch, and of the faster of Gymnasium's two."""
    ours = gymcore.make_vec(env_id, NUM_ENVS)
    theirs = [gymnasium.make_vec(env_id, NUM_ENVS, mode) for mode in ("sync", "async")]
    batches = harness.draw_actions(ours.action_space, steps)
    workloads = [harness.stepping_batch(envs, batches) for envs in (ours, *theirs)]
    rate, *peer_rates = harness.best_rates(*workloads, rounds=3)
    for envs in theirs:
        envs.close()
    return rate, max(peer_rates)


def main(scale=1.0):
    """Print the table. `scale` shortens every workload."""
    mujoco.set_mju_user_warning(lambda text: None)  # Gymnasium's HalfCheetah warns for each env
    harness.heading("mujoco", "gymnasium", "envpool")
    batches = (("HalfCheetah-v5", int(500 * scale)), ("Ant-v5", int(150 * scale)))
    for env_id, steps in batches:
        rates = harness.against_envpool(env_id, NUM_ENVS, steps)
        harness.row(f"{env_id}, {NUM_ENVS} envs", "envpool", rates)
    for env_id, steps in batches:
        rates = against_gymnasiums_batches(env_id, steps)
        harness.row(f"{env_id}, {NUM_ENVS} envs", "Gymnasium's faster mode", rates)
    for env_id, steps in batches:
        harness.row(f"{env_id}, one env", "Gymnasium", harness.against_gymnasium(env_id, 5 * steps))


if __name__ == "__main__":
    main()
