"""The manual's lines that show a gymcore plugin to Gymnasium."""

from tests.support.examples import running_examples
from tests.support.site import listing


def test_gymnasium_makes_the_published_env(site):
    with running_examples("docs/gymnasium.md", __file__) as [code]:
        site.install("myproject", listing("myproject", "myproject/SimpleEnv-v1") + code)
        site.run("""
            import gymnasium

            env = gymnasium.make("myproject:myproject/SimpleEnv-v1")
            assert isinstance(env, gymnasium.Env) and env.reset(seed=0) == (0, {})
        """)
