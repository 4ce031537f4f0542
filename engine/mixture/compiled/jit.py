from engine.compiled.jit import allocating, entry, inner

__all__ = ["allocating", "entry", "inner"]
