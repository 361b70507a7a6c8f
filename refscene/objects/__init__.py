"""Objects for scenes, as rigid parts and joints: the ones that refscene generates, and users' own assets."""
