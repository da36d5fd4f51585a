"""Helpers for programs that know only Gymnasium, and print what must not depend on the library."""

import hashlib

import numpy as np


def flat(value):
    if isinstance(value, dict):
        return b"".join(key.encode() + flat(value[key]) for key in sorted(value))
    if isinstance(value, tuple | list):
        return b"".join(map(flat, value))
    array = np.asarray(value)
    return str(value).encode() if array.dtype.kind in "OU" else array.astype(float).tobytes()


def show(label, value):
    print("result", label, hashlib.sha256(flat(value)).hexdigest()[:16])


def play(env, steps=60):
    actions = env.action_space  # highway-env makes a new one at each reset
    actions.seed(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(steps):
        seen.append(env.step(actions.sample())[:4])
        if any(seen[-1][2:]):
            seen.append(env.reset()[0])
    env.close()
    return seen


def weights(module):
    return [each.detach().numpy() for each in module.parameters()]
