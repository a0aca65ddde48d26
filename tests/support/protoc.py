"""protoc.py PROTOC PROTO FOLDER HEADER: runs protoc, and makes its code fit the way in which the tests are built.

That code draws warnings, so it becomes system headers, and NAME.pb.cc only includes the second of those. Two of its
tables have the same name in every file, and are renamed, since a program's files are compiled as one unit.
"""

import re
import subprocess
import sys
from pathlib import Path

NO_WARNINGS = "#pragma GCC system_header\n"


def main(protoc: str, proto: Path, folder: Path, header: Path) -> None:
    name = header.relative_to(folder)
    imports = proto.parents[len(name.parts) - 1]
    subprocess.run([protoc, f"--proto_path={imports}", f"--cpp_out={folder}", proto], check=True)

    source, body = header.with_suffix(".cc"), header.with_suffix(".ipp")
    own = re.sub(r"\W", "_", str(name))
    code = re.sub(r"(?<![\"\w])(schemas|file_default_instances)(?=\[\d*\]|, | = )", rf"\1_{own}", source.read_text())
    header.write_text(NO_WARNINGS + header.read_text())
    body.write_text(NO_WARNINGS + code)
    source.write_text(f'#include "{body.name}"\n')


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
