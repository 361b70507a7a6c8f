_target_: hydra_plugins.refscene_launcher.RefsceneSweeper
params: null
