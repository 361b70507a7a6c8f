"""One folder a family of scenes."""
