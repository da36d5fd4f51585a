"""The worker processes of `AsyncVectorEnv`.

Arrays lie in shared buffers, and commands and infos go over each worker's socket. No lock or
semaphore is shared, so a process can be killed at any moment without leaving another waiting.
"""
