"""The scene schema, θ, geometry and cameras: plain data in SI units."""
