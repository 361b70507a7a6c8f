names: [mujoco]
