"""What runs inside the worker: the only modules that import torch or transformers."""
