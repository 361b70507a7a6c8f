# In Isaac Sim's own Python: see isaac.python.
names: [isaac]
