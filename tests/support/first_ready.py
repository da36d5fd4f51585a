"""A first-ready batch, played beside a batch of one for each of its envs."""

import numpy as np

from gymcore.spaces.batched_values import stack_values, unstack
from gymcore.vector.infos import info_of
from tests.support.compare import assert_same


class Player:
    """Sends to `envs`, and checks each row that comes back against that env alone in `singles`."""

    def __init__(self, envs, singles):
        self.envs, self.singles = envs, singles
        self.is_disabled = envs.metadata["autoreset_mode"].value == "Disabled"
        self.expected, self.ended = {}, set()

    @property
    def idle(self):
        return [env for env in range(len(self.singles)) if env not in self.expected]

    def note_reset(self, ids, seed=None):
        for env in ids:
            observations, infos = self.singles[env].reset(seed=None if seed is None else seed + env)
            self.expected[env] = observations, np.zeros(1), [False], [False], infos
            self.ended.discard(env)

    def reset(self, seed=None):
        self.envs.async_reset(seed=seed)
        self.note_reset(range(len(self.singles)), seed)

    def draw(self, env):
        return self.envs.single_action_space.sample()

    def expect(self, env, action):
        return self.singles[env].step(stack_values(self.envs.single_action_space, [action]))

    def send(self, ids):
        if ended := self.ended.intersection(ids):
            mask = np.isin(range(len(self.singles)), list(ended))
            if mask.all():
                return self.reset()
            self.envs.async_reset(options={"reset_mask": mask})
            self.note_reset(ended)
        actions = {env: self.draw(env) for env in ids if env not in ended}
        self.envs.send(stack_values(self.envs.single_action_space, actions.values()), [*actions])
        self.expected |= {env: self.expect(env, action) for env, action in actions.items()}

    def recv(self):
        observations, *numbers, infos = self.envs.recv()
        ids, space = infos["env_id"].tolist(), self.envs.single_observation_space
        for row, (env, observation) in enumerate(
            zip(ids, unstack(space, observations), strict=True)
        ):
            info = info_of(infos, row)
            assert info.pop("env_id") == env
            self.check(env, (observation, *(column[row] for column in numbers), info))
            if self.is_disabled and (numbers[1][row] or numbers[2][row]):
                self.ended.add(env)
        return ids

    def check(self, env, found):
        observations, *numbers, infos = self.expected.pop(env)
        [observation] = unstack(self.envs.single_observation_space, observations)
        expected = observation, *(column[0] for column in numbers), info_of(infos, 0)
        for info in found[-1], expected[-1]:
            info.get("episode", {}).pop("t", None)
        assert_same(found, expected, f"env {env}")

    def play(self, rounds):
        for _ in range(rounds):
            self.send(self.idle[::-1])
            self.recv()
