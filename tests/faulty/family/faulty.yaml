_target_: faulty.Faulty
name: faulty
faults: ???
