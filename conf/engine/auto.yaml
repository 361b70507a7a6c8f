# PhysX and MuJoCo where PhysX is installed, else MuJoCo. The first engine poses the demo views.
names: [physx, mujoco]
optional: [physx]
