names: [physx]
