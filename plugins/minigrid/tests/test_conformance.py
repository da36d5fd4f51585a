from gymcore.testing import Conformance


class TestConformance(Conformance):
    # A task with several missions. `gymcore check gymcore-minigrid` takes minutes, for all of them.
    target = "MiniGrid/GoToDoor-5x5-v0"
    steps = 60
