"""Make a scene: `python run.py family=kitchen seed=2611`. The installed `refscene` is the same program."""

from refscene.cli.main import main

if __name__ == "__main__":
    main()
