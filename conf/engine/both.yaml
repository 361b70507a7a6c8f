names: [physx, mujoco]
