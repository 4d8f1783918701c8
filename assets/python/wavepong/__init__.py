"""wavepong inside a Triton program."""
from .program import Error

__all__ = ["Error"]
