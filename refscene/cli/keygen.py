"""`refscene keygen PATH`: write the private key of a held-out set. It never replaces a file."""

import argparse

from refscene.scene.secret import Secret
from refscene.storage.files import user_path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene keygen", description=__doc__)
    parser.add_argument("path", help="outside any repository, and where no agent can read it")
    secret = Secret.create(user_path(parser.parse_args(arguments).path))
    print(f"Wrote a key with the fingerprint {secret.fingerprint}, which only you can read.")
    print("Keep a copy: its scenes cannot be made again without it.")
    print(f"Use it with: secret_file={secret.path}")
    return 0
