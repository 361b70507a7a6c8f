stereotype: rules
attempts: 3  # at each object
regrasps: false
