"""Skills as data: programs in a small subset of Python, and the interpreter that runs them."""
