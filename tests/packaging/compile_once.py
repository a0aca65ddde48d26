"""compile_once.py CACHE COMPILER ARGUMENT...: runs the compiler, unless it has compiled the same code before.

Each way of installing has the same headers at another path, which ccache takes for other code. Here every command still
preprocesses, so a wrong include path or macro shows, and so does every flag that changes the object.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

WITH_A_PATH = {"-o", "-MF", "-MT", "-MQ", "-isystem"}
NOT_FOR_THE_OBJECT = ("-I", "-isystem", "-D", "-M", "-W", "-O0", "-pthread", "-fdiagnostics-", "-fcolor-")


def key_of(command: list[str], preprocessed: bytes) -> str:
    flags = {word for before, word in zip(["", *command], command, strict=False)
             if before not in WITH_A_PATH and not word.startswith(NOT_FOR_THE_OBJECT) and not word.endswith(".cpp")}
    code = re.sub(rb'"[^"\s]*include/kurier/', b'"kurier/', preprocessed)  # __FILE__, in assertions.
    return hashlib.sha256(repr(sorted(flags)).encode() + b"".join(code.split())).hexdigest()


def main(cache: Path, command: list[str]) -> None:
    if "-c" not in command or "-o" not in command:
        os.execvp(command[0], command)
    at = command.index("-o")
    output = command[at + 1]
    preprocess = [word for word in command[:at] + command[at + 2:] if word != "-c"] + ["-E", "-P"]
    kept = cache / key_of(command, subprocess.run(preprocess, check=True, stdout=subprocess.PIPE).stdout)
    if kept.exists() and "-Werror" not in command:
        shutil.copyfile(kept, output)
    else:
        subprocess.run(command, check=True)
        os.replace(shutil.copyfile(output, cache / f"{os.getpid()}.partial"), kept)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
