"""Version 1 did not record which files its tables came from."""

FROM_1 = {"window.Overview": lambda old: old | {"sources": []}}
