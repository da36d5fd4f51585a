"""Names from Gym and early Gymnasium that tutorials still use, and what took their place."""

_REPLACEMENTS = {
    "gymcore.wrappers": {
        "AutoResetWrapper": "wrappers.Autoreset",
        "EnvCompatibility": "utils.step_api_compatibility",
        "FrameStack": "wrappers.FrameStackObservation(env, stack_size)",
        "GrayScaleObservation": "wrappers.GrayscaleObservation",
        "LazyFrames": "wrappers.FrameStackObservation, which returns plain arrays",
        "Monitor": "wrappers.RecordVideo and wrappers.RecordEpisodeStatistics",
        "PixelObservationWrapper": "wrappers.AddRenderObservation",
        "StepAPICompatibility": "utils.step_api_compatibility",
        "VectorListInfo": "wrappers.vector.DictInfoToList",
    },
    "gymcore.vector": {
        "make": "make_vec(id, num_envs)",
        "VectorEnvWrapper": "vector.VectorWrapper",
    },
}


def advice(module: str, name: str) -> str:
    """Return a sentence that names the replacement, or nothing if `name` never existed."""
    replacement = _REPLACEMENTS.get(module, {}).get(name)
    return "" if replacement is None else f" It was removed: use gymcore.{replacement}."


def missing(module: str, name: str) -> AttributeError:
    """Return the error for a module's `__getattr__` to raise."""
    return AttributeError(f"module {module!r} has no attribute {name!r}.{advice(module, name)}")
