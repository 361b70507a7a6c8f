"""Background furniture from outside: fetch a package, check it, and take its physics out."""
