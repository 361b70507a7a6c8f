"""What an agent may see: the public scene, its package, and the leak scan."""
