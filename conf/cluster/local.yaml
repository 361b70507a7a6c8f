name: local
threads: null  # for rendering; null takes every core that this process may use
