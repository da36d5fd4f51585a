"""Windows among other users of pygame. Each runs in a process, since a fault here is a crash."""

import pytest

SET_UP = """
import gc, numpy as np, pygame
from gymcore.utils.window import Window

opened, open_window = [], pygame.Window
pygame.Window = lambda *arguments: opened.append(open_window(*arguments)) or opened[-1]

def show(window, shade):
    window.show(np.full((8, 8, 3), shade, np.uint8), 1000)
"""


@pytest.mark.parametrize(
    "restart", ["pass", "pygame.display.init()", "Window('c').show(frame, 99)"]
)
def test_windows_open_again_after_someone_quits_the_display(site, restart):
    site.run(f"""{SET_UP}
frame, windows = np.zeros((8, 8, 3), np.uint8), [Window("same"), Window("same")]
for _ in range(6):
    for shade, window in enumerate(windows, 1):
        show(window, shade)
    assert [each.get_surface().get_at((0, 0))[0] for each in opened[-2:]] == [1, 2]
    windows.reverse()
    pygame.display.quit()
    {restart}
pygame.display.init()
theirs = open_window("theirs", (8, 8))
windows[0].close()
del windows, window, opened[:]
gc.collect()
assert (theirs.title, theirs.get_surface().get_size()) == ("theirs", (8, 8))
""")


def test_plain_pygame_draws_frames_but_a_window_names_the_mend(site):
    site.run("""
        import pygame
        del pygame.Window  # which is what plain pygame lacks
        env = gym.make("CartPole-v1", render_mode="rgb_array")
        env.reset()
        assert env.render().shape == (400, 600, 3)
        with raises(gym.error.DependencyNotInstalled, "pip uninstall pygame pygame-ce"):
            gym.make("CartPole-v1", render_mode="human").reset()
    """)
