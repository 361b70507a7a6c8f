"""Write and read recorded episodes, and export them as LeRobot and robomimic datasets."""
