"""Whatever Gymnasium's source uses can be replaced, and then has Gymnasium's effect or raises."""

import ast
import copy
import importlib
import inspect

import numpy as np
import pytest

import gymcore
from gymcore.error import SnapshotError, UnsupportedOverride
from gymcore_box2d.engine import Box2D
from tests.support.compare import assert_same, assert_same_from_here

CLASSES = {"lunar_lander": "LunarLander", "bipedal_walker": "BipedalWalker"}
CLASSES |= {"car_racing": "CarRacing", "car_dynamics": "Car"}
ARGUMENTS = {
    "lunar_lander": {"continuous": True, "enable_wind": True},
    "bipedal_walker": {"hardcore": True},
    "car_racing": {"domain_randomize": True},
}
ACTIONS = {
    "lunar_lander": [0.7, 0.8],
    "bipedal_walker": [0.7, -0.3, 0.2, 1],
    "car_racing": [0.4, 1, 0],
}
#: These shape only the picture, which is gymcore's own.
DRAWN = {
    "ZOOM",
    "GRASS_DIM",
    "BORDER",
    "BORDER_MIN_COUNT",
    "VIDEO_W",
    "VIDEO_H",
    "STATE_W",
    "STATE_H",
}
DRAWN |= {"WHEEL_COLOR", "WHEEL_WHITE", "MUD_COLOR"}
REFUSED_NAMES = {"WINDOW_W", "WINDOW_H", "MAX_SHAPE_DIM", "Particle"}
REFUSED_METHODS = {
    *(("car_racing", each) for each in ("_render_road", "_render_indicators")),
    *(("car_racing", each) for each in ("_draw_colored_polygon", "_create_image_array")),
    *(("car_dynamics", each) for each in ("draw", "_create_particle")),
}


def module(library, name):
    return importlib.import_module(f"{library}.envs.box2d.{name}")


def definition(name):
    tree = ast.parse(inspect.getsource(module("gymnasium", name)))
    return next(each for each in tree.body if getattr(each, "name", "") == CLASSES[name])


def methods(name):
    return [each for each in definition(name).body if isinstance(each, ast.FunctionDef)]


def loads(name, kind):
    nodes = (node for method in methods(name) for node in ast.walk(method))
    return [node for node in nodes if isinstance(node, kind) and isinstance(node.ctx, ast.Load)]


def globals_used_by(name):
    """Return the module's own constants and classes that the methods of its main class read."""
    found = vars(module("gymnasium", name))
    used = {node.id for node in loads(name, ast.Name)} & found.keys()
    is_own = lambda each: "envs.box2d" in getattr(found[each], "__module__", "")  # noqa: E731
    return sorted(each for each in used if each.isupper() or is_own(each))


GLOBALS = [(name, each) for name in CLASSES for each in globals_used_by(name)]
CONSTANTS = [pair for pair in GLOBALS if pair[1].isupper() and pair[1] not in REFUSED_NAMES]
METHODS = [(name, each.name) for name in CLASSES for each in methods(name)]


def env_of(name):
    return "car_racing" if name == "car_dynamics" else name


def build(library, name, kind=None, **arguments):
    name = env_of(name)
    env = (kind or getattr(module(library, name), CLASSES[name]))(**ARGUMENTS[name] | arguments)
    if (library, name) == ("gymnasium", "car_racing"):
        env._render = lambda mode: None  # which would take all the time
    return env


def play(env, name, steps=60, seed=0):
    """Return all of an episode that does not depend on the artwork."""
    action, is_car = np.array(ACTIONS[env_of(name)], np.float32), env_of(name) == "car_racing"
    results = [] if seed is None else [env.reset(seed=seed)]
    results += [env.step(action) for _ in range(steps)]
    bodies = [[getattr(f.shape, "vertices", []) for f in b.fixtures] for b in env.world.bodies]
    shapes = sorted(bodies), sorted(each.friction for b in env.world.bodies for each in b.fixtures)
    motion = is_car and (*env.car.hull.position, *(wheel.omega for wheel in env.car.wheels))
    results = [result[1:] if is_car else (result[0].tolist(), *result[1:]) for result in results]
    return results, np.array(motion).tolist(), shapes, env.np_random.random()


def another(value):
    if isinstance(value, Box2D.b2FixtureDef):
        return Box2D.b2FixtureDef(shape=Box2D.b2PolygonShape(box=(0.2, 0.5)), density=2.0)
    if isinstance(value, list):
        return [(x * 1.25, y * 0.75) for x, y in value]
    if isinstance(value, tuple):
        return 0, 1, 1
    return value * 3 // 2 if isinstance(value, int) else value * 0.9


@pytest.mark.parametrize(("name", "constant"), CONSTANTS)
def test_a_constant_takes_effect_and_snapshots_keep_it(name, constant, monkeypatch):
    steps = 90 if constant in DRAWN else 20 if "car" in name else 60
    plain = build("gymcore", name, render_mode="rgb_array")
    unchanged = play(plain, name, steps), plain.render()
    value = getattr(module("gymnasium", name), constant)
    if not isinstance(value, Box2D.b2FixtureDef):
        assert getattr(module("gymcore", name), constant) == value
    with monkeypatch.context() as patch:
        for library in ("gymcore", "gymnasium"):
            patch.setattr(module(library, name), constant, another(value))
        ours = build("gymcore", name, render_mode="rgb_array")
        played, frame = play(ours, name, steps), ours.render()
        assert played == play(build("gymnasium", name), name, steps)
        if constant in DRAWN - {"BORDER", "BORDER_MIN_COUNT"}:
            assert not (np.array_equal(frame, unchanged[1]) and ours.state.shape == (96, 96, 3))
        elif constant in DRAWN:
            assert repr(ours.road_poly) != repr(plain.road_poly)
    # The world keeps its shapes, whatever the constants are by the time it is copied.
    assert_same_from_here(copy.deepcopy(ours), ours, 3)


def test_the_field_can_shrink(monkeypatch):
    monkeypatch.setattr(module("gymcore", "car_racing"), "PLAYFIELD", 100)
    assert play(build("gymcore", "car_racing"), "car_racing", 1)[0][-1][:2] == (-100, True)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_time_step_can_change_within_an_episode(name, monkeypatch):
    envs, results = [build(library, name) for library in ("gymcore", "gymnasium")], []
    for env, library in zip(envs, ("gymcore", "gymnasium"), strict=True):
        play(env, name, 5)
        monkeypatch.setattr(module(library, name), "FPS", 20)
        results.append(play(env, name, 5, None))
    assert results[0] == results[1]
    assert_same_from_here(copy.deepcopy(envs[0]), envs[0], 3)


@pytest.mark.parametrize(("name", "constant"), [p for p in GLOBALS if p[1] in REFUSED_NAMES])
def test_the_other_constants_are_refused(name, constant):
    with pytest.raises(UnsupportedOverride, match=constant):
        setattr(module("gymcore", name), constant, 5)


def noting(method, calls):
    def noted(*args, **kwargs):
        calls.append(args)
        return method(*args, **kwargs)

    return noted


@pytest.mark.parametrize("place", ["subclass", "class", "instance"])
@pytest.mark.parametrize(("name", "method"), [p for p in METHODS if p[1] != "__init__"])
def test_an_override_is_called_or_refused(name, method, place, monkeypatch):
    kind, calls, is_car = (
        getattr(module("gymcore", name), CLASSES[name]),
        [],
        name == "car_dynamics",
    )
    if place == "subclass":
        kind = type("Mine", (kind,), {method: noting(getattr(kind, method, None), calls)})
        if is_car:
            monkeypatch.setattr(module("gymcore", "car_racing"), "Car", kind)
    elif place == "class":
        monkeypatch.setattr(kind, method, noting(getattr(kind, method, None), calls), raising=False)

    def use():
        env = build("gymcore", name, None if is_car else kind, render_mode="rgb_array")
        env.reset(seed=0)
        if place == "instance":
            holder = env.car if is_car else env
            setattr(holder, method, noting(getattr(holder, method, None), calls))
            if method == "_init_colors":  # only the constructor calls it
                env.__init__(render_mode="rgb_array")
                env.reset(seed=0)
        env.step(np.array(ACTIONS[env_of(name)]))
        env.reset(seed=0)
        env.render()
        env.close()

    if (name, method) in REFUSED_METHODS:
        with pytest.raises(UnsupportedOverride, match=method):
            use()
    else:
        use()
        assert calls


@pytest.mark.parametrize("place", ["module", "class"])
@pytest.mark.parametrize(("name", "listener"), [p for p in GLOBALS if "Detector" in p[1]])
def test_another_contact_listener_is_used_and_refuses_copies(name, listener, place, monkeypatch):
    results = []
    for library in ("gymnasium", "gymcore"):
        kind, calls = getattr(module(library, name), listener), []
        method = noting(kind.BeginContact, calls)
        if place == "class":
            monkeypatch.setattr(kind, "BeginContact", method)
        else:
            mine = type("Mine", (kind,), {"BeginContact": method})
            monkeypatch.setattr(module(library, name), listener, mine)
        env = build(library, name, **({"continuous": True} if name == "lunar_lander" else {}))
        if name == "lunar_lander":
            monkeypatch.setattr(module(library, name), "MAIN_ENGINE_POWER", 0)
        results.append((play(env, name, 100 if name == "lunar_lander" else 30), len(calls)))
    assert results[0] == results[1]
    assert calls
    with pytest.raises(SnapshotError, match="contact listener"):
        gymcore.snapshot(env)


def test_every_global_is_covered():
    classes = {each for _, each in GLOBALS if not each.isupper()}
    assert classes == {"Car", "ContactDetector", "FrictionDetector", "Particle"}
    assert len(CONSTANTS) > 60


def rough(shape):
    return Box2D.b2FixtureDef(shape=shape, friction=0.05, restitution=0.4)


#: Each is set after a first episode.
CHANGES = {
    "lunar_lander": {
        **{"enable_wind": False, "gravity": -3.0, "helipad_y": 1.0, "game_over": True},
        **{"prev_shaping": 4.0, "wind_power": 3.0, "turbulence_power": 0.1},
        **{"wind_idx": 7, "torque_idx": 7},
    },
    "bipedal_walker": {
        **{"hardcore": False, "game_over": True, "prev_shaping": 4.0},
        "fd_polygon": lambda env: rough(Box2D.b2PolygonShape(box=(1, 1))),
        "fd_edge": lambda env: rough(Box2D.b2EdgeShape(vertices=[(0, 0), (1, 1)])),
        "lidar": lambda env: env.lidar[::-1],
    },
    "car_racing": {
        **{"domain_randomize": False, "lap_complete_percent": 0.0, "new_lap": True},
        **{"prev_reward": 4.0, "reward": 4.0},
        "track": lambda env: env.track[:100],
        "fd_tile": lambda env: rough(Box2D.b2PolygonShape(box=(1, 1))),
    },
}
PICTURE_CHANGES = {
    "lunar_lander": {"helipad_x1": 2.0, "helipad_x2": 18.0, "drawlist": []},
    "bipedal_walker": {
        **{
            "cloud_poly": [(np.array([(1, 9), (5, 9), (3, 12)]), 1, 5)],
            "terrain_poly": [],
            "scroll": 9.0,
        },
        **{"drawlist": [], "terrain_x": list(range(200)), "terrain_y": [1.0] * 200},
    },
    "car_racing": {"bg_color": (9, 9, 9), "grass_color": (9, 9, 9), "road_poly": [], "t": 0.5},
}
READ_ONLY = {"world", "lander", "moon", "legs", "hull", "joints"}
REFUSED_ATTRIBUTES = {"screen", "clock", "sky_polys", "lidar_render"}
#: Gymnasium assigns these just before it reads them, or they change nothing in an episode.
INERT = {"surf", "state", "isopen", "start_alpha", "spec", "verbose", "contactListener_keepref"}
TESTED_ELSEWHERE = {
    *("np_random", "metadata", "render_mode", "action_space", "continuous", "particles"),
    *("terrain", "road", "road_color", "car", "tile_visited_count"),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_attribute_is_covered(name):
    read = {node.attr for node in loads(name, ast.Attribute) if ast.unparse(node.value) == "self"}
    read -= {method.name for method in methods(name)} | {"__dict__"}
    others = READ_ONLY | REFUSED_ATTRIBUTES | INERT | TESTED_ELSEWHERE
    assert read - others - CHANGES[name].keys() - PICTURE_CHANGES[name].keys() == set()
    for attribute in read & READ_ONLY:
        with pytest.raises(AttributeError, match=attribute):
            setattr(build("gymcore", name), attribute, None)
    for attribute in read & REFUSED_ATTRIBUTES:
        env = build("gymcore", name, render_mode="rgb_array")
        env.reset()
        setattr(env, attribute, 5)
        env.render_mode = "human"
        with pytest.raises(UnsupportedOverride, match=attribute):
            env.render()


@pytest.mark.parametrize(("name", "attribute"), [(n, a) for n in CHANGES for a in CHANGES[n]])
def test_an_attribute_takes_effect(name, attribute):
    results = []
    for library in ("gymnasium", "gymcore"):
        env, value = build(library, name), CHANGES[name][attribute]
        env.reset(seed=0)
        setattr(env, attribute, value(env) if callable(value) else value)
        results.append([play(env, name, 20, None)])
        if library == "gymnasium" and name == "bipedal_walker":  # whose used world differs
            env.terrain, env.world = [], Box2D.b2World()
        elif library == "gymcore" and attribute != "track":
            env = copy.deepcopy(env)
        results[-1].append(play(env, name, 20))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("name", "attribute"), [(n, a) for n in PICTURE_CHANGES for a in PICTURE_CHANGES[n]]
)
def test_an_attribute_changes_the_picture(name, attribute):
    env = build("gymcore", name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    setattr(env, attribute, PICTURE_CHANGES[name][attribute])
    after = env.render()
    assert not np.array_equal(after, before)
    assert_same(env.render(), after)


@pytest.mark.parametrize(
    ("name", "hook"), [("bipedal_walker", "_generate_terrain"), ("car_racing", "_create_track")]
)
def test_a_generator_that_was_written_for_gymnasium_builds_the_world(name, hook):
    theirs = build("gymnasium", name)
    kind = getattr(module("gymcore", name), CLASSES[name])
    mine = type("Mine", (kind,), {hook: getattr(type(theirs), hook)})
    ours = build("gymcore", name, mine, render_mode="rgb_array")
    assert play(ours, name) == play(theirs, name)
    with pytest.raises(SnapshotError, match="not recorded"):
        gymcore.snapshot(ours)
    standard = build("gymcore", name, render_mode="rgb_array")
    assert play(standard, name) == play(ours, name)
    difference = abs(ours.render().astype(int) - standard.render()).max(2) > 30
    assert difference.mean() < (0.01 if name == "car_racing" else 0.3)


def test_an_override_that_extends_the_track_can_be_copied():
    class Icy(module("gymcore", "car_racing").CarRacing):
        def _create_track(self):
            is_closed = super()._create_track()
            for tile in self.road:
                tile.road_friction, tile.color[:] = 0.7, (200, 220, 255)
            return is_closed

    env = Icy()
    play(env, "car_racing", 60)
    assert (env.state[:60, :, 2] > 245).any()
    assert_same_from_here(copy.deepcopy(env), env, 10)


def test_a_car_that_was_written_for_gymnasium_drives(monkeypatch):
    original = module("gymnasium", "car_dynamics").Car
    members = {each: vars(original)[each] for each in ("__init__", "step")}
    mine = type("Mine", (module("gymcore", "car_dynamics").Car,), members)
    monkeypatch.setattr(module("gymcore", "car_racing"), "Car", mine)
    monkeypatch.setitem(ACTIONS, "car_racing", [0.1, 0.1, 0])  # without skid marks
    ours, theirs = (build(library, "car_racing") for library in ("gymcore", "gymnasium"))
    for seed in (0, 1):
        assert play(ours, "car_racing", 30, seed) == play(theirs, "car_racing", 30, seed)
    with pytest.raises(SnapshotError, match="its car"):
        gymcore.snapshot(ours)


@pytest.mark.parametrize("name", ["bipedal_walker", "car_racing"])
@pytest.mark.parametrize(
    "change",
    [
        lambda world: setattr(world, "gravity", (1, -3)),
        lambda world: setattr(world, "warmStarting", False),
        lambda world: world.CreateStaticBody(
            position=(6, 4), shapes=Box2D.b2PolygonShape(box=(0.2, 2))
        ),
    ],
    ids=["gravity", "setting", "body"],
)
def test_a_change_to_the_world_outlasts_resets(name, change):
    ours, theirs = (build(library, name) for library in ("gymcore", "gymnasium"))
    for env in (ours, theirs):
        change(env.world)
    for seed in (0, 1):
        assert play(ours, name, 5, seed) == play(theirs, name, 5, seed)
    if ours.world.gravity.x:
        assert_same_from_here(copy.deepcopy(ours), ours, 3)
    else:
        with pytest.raises(SnapshotError, match="before the reset"):
            gymcore.snapshot(ours)


def test_gravity_from_before_the_first_reset_is_copied():
    env = build("gymcore", "bipedal_walker")
    env.world.gravity = 0, -2
    assert_same(copy.deepcopy(env).reset(seed=0), env.reset(seed=0))
    assert env.world.gravity.y == -2


def test_exhaust_that_an_override_asks_for_is_made_of_bodies():
    class Green(module("gymcore", "lunar_lander").LunarLander):
        def _create_particle(self, *arguments):
            particle = super()._create_particle(*arguments)
            particle.color1 = 0, 255, 0
            return particle

    ours = build("gymcore", "lunar_lander", Green, render_mode="rgb_array")
    theirs = build("gymnasium", "lunar_lander", render_mode="rgb_array")
    assert play(ours, "lunar_lander", 20) == play(theirs, "lunar_lander", 20)
    assert (ours.render() == (0, 255, 0)).all(2).any()
    for _ in range(7):
        ours.render()
    assert ours.particles == []


def test_a_body_in_the_drawlist_is_drawn():
    for name in ("lunar_lander", "bipedal_walker"):
        env = build("gymcore", name, render_mode="rgb_array")
        env.reset(seed=0)
        body = env.world.CreateStaticBody(position=(14, 8), shapes=Box2D.b2CircleShape(radius=1))
        body.color1 = 1, 2, 3
        env.drawlist.append(body)
        assert env.render()[400 - 8 * 30, 14 * 30].tolist() == [1, 2, 3]
