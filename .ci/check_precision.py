"""Compare the accuracy of float32 and bfloat16 training over seeds, on any CPU.

    python .ci/check_precision.py DATASET

The generator has the paper's structure at a small width, so all of its accuracy comes from training. bfloat16 products
are computed as the hardware does: rounded inputs, a float32 sum and a rounded result.
"""

import sys
import tempfile

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import zsl_nb as zsl
from zsl_nb.runs.summaries import paired_table, run_setups, summary_table

SETTINGS = {"preset": "paper", "hidden": 256, "steps": 600, "learning_rate": 1e-3, "device": "cpu"}


class WideProducts(TorchDispatchMode):
    """torch's own bfloat16 products are very slow on a CPU that lacks the instructions."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func.overloadpacket not in (torch.ops.aten.mm, torch.ops.aten.addmm) or args[0].dtype != torch.bfloat16:
            return func(*args, **kwargs)
        product = func.overloadpacket(*(tensor.float() for tensor in args))
        return kwargs["out"].copy_(product) if "out" in kwargs else product.bfloat16()


def main(dataset):
    setups = {name: ("tfgnscs", SETTINGS | {"precision": name}) for name in ("float32", "bfloat16")}
    with tempfile.TemporaryDirectory() as out, WideProducts():
        runs = run_setups(zsl.load(dataset), setups, 4, out)
    print(summary_table(runs), paired_table(runs, [("bfloat16", "float32")]), sep="\n\n")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
