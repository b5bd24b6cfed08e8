"""Local models. They run in a worker process, and only `runtime` imports torch."""
