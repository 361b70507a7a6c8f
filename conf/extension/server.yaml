extension_cfg_dict:
  server:
    stereotype: server
    host: 127.0.0.1  # any other needs a token
    port: 8080
    debug: false
    token_env: REFSCENE_TOKEN
    real_time: true  # or false, to move only by /simulation/step
    spawnable_names: []  # what clients may ask about; all, if empty
