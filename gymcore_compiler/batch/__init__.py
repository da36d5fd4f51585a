"""`CompiledVectorEnv`, and the two layouts in which it keeps its sub-environments."""
