"""Skills as data: programs in a small part of Python, and the interpreter that runs them."""
