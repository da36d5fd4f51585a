"""A pole hinged on a cart, after Barto, Sutton and Anderson (1983)."""

from dataclasses import dataclass
from math import cos, pi, sin

from numpy.random import Generator

from gymcore.dynamics import Dynamics
from gymcore.utils.pickling import pickled_as
from gymcore_classic_control.rules.start import StartRange, draw_four

#: Position, velocity, angle, spin, and the steps since the episode terminated (or `UPRIGHT`).
State = tuple[float, float, float, float, int]
UPRIGHT = -1


@pickled_as("gymcore_classic_control:cartpole parameters")
@dataclass(frozen=True)
class Parameters:
    """`total_mass` and `polemass_length` do not follow the values that they are derived from."""

    gravity: float = 9.8
    masscart: float = 1.0
    masspole: float = 0.1
    total_mass: float = masspole + masscart
    length: float = 0.5  # from the hinge to the pole's centre
    polemass_length: float = masspole * length
    force_mag: float = 10.0
    tau: float = 0.02  # seconds a step
    kinematics_integrator: str = "euler"  # anything else is semi-implicit
    theta_threshold_radians: float = 12 * 2 * pi / 360
    x_threshold: float = 2.4
    sutton_barto_reward: bool = False


@dataclass(frozen=True)
class Options(StartRange):
    """The range of all four entries of the first state."""

    low: float = -0.05
    high: float = 0.05


def initial(p: Parameters, rng: Generator, options: Options) -> State:
    """Start near the middle, nearly upright and nearly still."""
    position, velocity, angle, spin = draw_four(rng, options)
    return position, velocity, angle, spin, UPRIGHT


def transition(
    p: Parameters, state: State, action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Push the cart left (0) or right (1) for one time step."""
    position, velocity, angle, spin, steps_beyond = state
    upward, sideways = cos(angle), sin(angle)
    mass, moment, dt = p.total_mass, p.polemass_length, p.tau
    push = (-p.force_mag, p.force_mag)[int(action == 1)]  # a branch would be mispredicted
    drive = (push + moment * (spin * spin) * sideways) / mass
    inertia = p.length * (4 / 3 - p.masspole * (upward * upward) / mass)
    spin_rate = (p.gravity * sideways - upward * drive) / inertia
    new_velocity = velocity + dt * (drive - moment * spin_rate * upward / mass)
    new_spin = spin + dt * spin_rate
    if p.kinematics_integrator == "euler":
        position, angle = position + dt * velocity, angle + dt * spin
    else:
        position, angle = position + dt * new_velocity, angle + dt * new_spin
    if abs(position) > p.x_threshold or abs(angle) > p.theta_threshold_radians:
        reward = (
            -1.0 if p.sutton_barto_reward else float(steps_beyond <= UPRIGHT)
        )  # == won't vectorise
        return (position, new_velocity, angle, new_spin, steps_beyond + 1), reward, True
    reward = 0.0 if p.sutton_barto_reward else 1.0
    return (position, new_velocity, angle, new_spin, steps_beyond), reward, False


def observation(p: Parameters, state: State) -> tuple[float, ...]:
    """Show the physical state."""
    return state[:4]


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
)
