"""Two links with a motor only between them, after Sutton (1996)."""

from dataclasses import dataclass, field
from math import cos, pi, pow, sin

from numpy.random import Generator

from gymcore.dynamics import Dynamics, clip, round32, wrap_around
from gymcore.utils.pickling import pickled_as
from gymcore_classic_control.rules.start import StartRange, draw_four

#: The shoulder's angle from hanging down, the elbow's from straight, and their spins.
State = tuple[float, float, float, float]
GRAVITY = 9.8


@pickled_as("gymcore_classic_control:acrobot parameters")
@dataclass(frozen=True)
class Parameters:
    """Link 1 is the upper one. `LINK_COM_POS` is the distance from a link's joint to its centre."""

    dt: float = 0.2
    LINK_LENGTH_1: float = 1.0
    LINK_LENGTH_2: float = 1.0
    LINK_MASS_1: float = 1.0
    LINK_MASS_2: float = 1.0
    LINK_COM_POS_1: float = 0.5
    LINK_COM_POS_2: float = 0.5
    LINK_MOI: float = 1.0
    MAX_VEL_1: float = 4 * pi
    MAX_VEL_2: float = 9 * pi
    AVAIL_TORQUE: list[float] = field(default_factory=lambda: [-1.0, 0.0, 1.0])
    torque_noise_max: float = 0.0
    book_or_nips: str = "book"  # "nips" is the paper's version, which lacks a centrifugal term


@dataclass(frozen=True)
class Options(StartRange):
    """The range of all four entries of the first state."""

    low: float = -0.1
    high: float = 0.1


def initial(p: Parameters, rng: Generator, options: Options) -> State:
    """Start hanging nearly straight down."""
    shoulder, elbow, shoulder_spin, elbow_spin = draw_four(rng, options)
    return round32(shoulder), round32(elbow), round32(shoulder_spin), round32(elbow_spin)


def rates(p: Parameters, state: State, torque: float) -> State:
    """Return how fast each entry of the state changes."""
    shoulder, elbow, shoulder_spin, elbow_spin = state
    upper_mass, lower_mass, reach = p.LINK_MASS_1, p.LINK_MASS_2, p.LINK_LENGTH_1
    upper_centre, lower_centre, own_inertia = p.LINK_COM_POS_1, p.LINK_COM_POS_2, p.LINK_MOI
    straight, bent, lower_squared = cos(elbow), sin(elbow), pow(lower_centre, 2)

    arm_squared = pow(reach, 2) + lower_squared + 2 * reach * lower_centre * straight
    inertia = upper_mass * pow(upper_centre, 2) + lower_mass * arm_squared + own_inertia
    inertia += own_inertia
    coupling = lower_mass * (lower_squared + reach * lower_centre * straight) + own_inertia

    lever = lower_mass * reach * lower_centre
    lower_weight = lower_mass * lower_centre * GRAVITY * cos(shoulder + elbow - pi / 2)
    upper_weight = (
        (upper_mass * upper_centre + lower_mass * reach) * GRAVITY * cos(shoulder - pi / 2)
    )
    coriolis = 2 * lever * elbow_spin * shoulder_spin * bent
    load = -lever * pow(elbow_spin, 2) * bent - coriolis + upper_weight + lower_weight

    effort = torque + coupling / inertia * load
    if p.book_or_nips != "nips":
        effort -= lever * pow(shoulder_spin, 2) * bent
    elbow_inertia = lower_mass * lower_squared + own_inertia - pow(coupling, 2) / inertia
    elbow_rate = (effort - lower_weight) / elbow_inertia
    return shoulder_spin, elbow_spin, -(coupling * elbow_rate + load) / inertia, elbow_rate


def moved(state: State, by: State, scale: float) -> State:
    """Return `state + scale * by`."""
    return (
        state[0] + scale * by[0],
        state[1] + scale * by[1],
        state[2] + scale * by[2],
        state[3] + scale * by[3],
    )


def is_high(state: State) -> bool:
    """Tell whether the tip is more than one link above the shoulder."""
    return -cos(state[0]) - cos(state[1] + state[0]) > 1.0


def draw_torque(p: Parameters, action: int, rng: Generator) -> float:
    """Return an action's torque, with any noise."""
    torque = float(p.AVAIL_TORQUE[action])
    if p.torque_noise_max > 0:
        torque += rng.uniform(-p.torque_noise_max, p.torque_noise_max)
    return torque


def transition(
    p: Parameters, state: State, action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Apply one of the torques for one step of fourth-order Runge-Kutta."""
    torque = draw_torque(p, action, rng)
    first = rates(p, state, torque)
    second = rates(p, moved(state, first, p.dt / 2), torque)
    third = rates(p, moved(state, second, p.dt / 2), torque)
    fourth = rates(p, moved(state, third, p.dt), torque)
    slope = moved(moved(moved(first, second, 2.0), third, 2.0), fourth, 1.0)
    shoulder, elbow, shoulder_spin, elbow_spin = moved(state, slope, p.dt / 6)
    state = (
        wrap_around(shoulder, -pi, pi),
        wrap_around(elbow, -pi, pi),
        clip(shoulder_spin, -p.MAX_VEL_1, p.MAX_VEL_1),
        clip(elbow_spin, -p.MAX_VEL_2, p.MAX_VEL_2),
    )
    done = is_high(state)
    return state, 0.0 if done else -1.0, done


def observation(p: Parameters, state: State) -> tuple[float, ...]:
    """Show each angle as its cosine and sine, then the spins."""
    shoulder, elbow, shoulder_spin, elbow_spin = state
    return cos(shoulder), sin(shoulder), cos(elbow), sin(elbow), shoulder_spin, elbow_spin


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
)
