"""One reader for each kind of asset file. Each gives the same plain data, and reads no physical value."""
