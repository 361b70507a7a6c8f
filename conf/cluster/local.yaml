name: local
workers: null  # processes of a sweep; null takes one for each core, as far as memory allows
threads: null  # for each process's rendering; null shares the cores out
stop_on_failure: false  # whether to begin no further run once one has failed
