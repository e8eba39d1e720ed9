import os
import pty
import shutil
import subprocess
import sys

from pipeline import ROOT

KERNEL = """
import numpy as np
from bgpipe.kernels import registers
from bgpipe.kernels.jit import kernel

_, _, load, store = registers.moves(32)

@kernel("void(f8[::1])")
def add_two(x):
    store(x, 0, 3, load(x, 0, 3) + 2.0)

add_two(x := np.ones(4))
print(x)
"""


def test_kernels_compile_once_say_so_and_follow_an_edit_to_the_registers(tmp_path):
    shutil.copytree(ROOT / "bgpipe", tmp_path / "bgpipe", ignore=shutil.ignore_patterns("*.nb?"))
    (tmp_path / "script.py").write_text(KERNEL)

    def run():
        screen, terminal = pty.openpty()
        command = [sys.executable, "script.py"]
        printed = subprocess.check_output(command, cwd=tmp_path, stderr=terminal, text=True)
        os.write(terminal, b".")  # so that there is something to read
        return printed.strip(), b"compiling" in os.read(screen, 999)

    assert run() == ("[3. 3. 3. 1.]", True)
    assert run() == ("[3. 3. 3. 1.]", False)
    source = tmp_path / "bgpipe/kernels/registers.py"
    source.write_text(source.read_text().replace("builder.fadd", "builder.fmul"))
    assert run() == ("[2. 2. 2. 1.]", True)
