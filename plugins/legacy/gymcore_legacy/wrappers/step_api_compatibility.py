"""Four results a step, or five."""

from typing import Any

from gymcore.utils import RecordConstructorArgs
from gymcore.utils.step_api_compatibility import step_api_compatibility
from gymcore_legacy.wrappers._batches import EnvOrBatchWrapper


class StepAPICompatibility(EnvOrBatchWrapper, RecordConstructorArgs):
    """Makes `step` give five values, or without `output_truncation_bool`, four with `done`."""

    def __init__(self, env: Any, output_truncation_bool: bool = True) -> None:
        self.output_truncation_bool = wants_five = output_truncation_bool
        RecordConstructorArgs.__init__(self, output_truncation_bool=wants_five)
        super().__init__(env)

    def step(self, action: Any) -> Any:
        """Step the env, and convert its results."""
        result = self.env.step(action)
        return step_api_compatibility(result, self.output_truncation_bool, self.is_vector_env)
