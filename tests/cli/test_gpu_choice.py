"""Which GPU is taken, and what a full one says, with torch's answers about the hardware replaced."""

import pytest
import torch

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.core.device import pick_device


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def make(*cards, builds=("sm_75", "sm_80", "sm_90")):
        answers = {"is_available": True, "device_count": len(cards), "current_device": 0, "get_arch_list": list(builds)}
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
        monkeypatch.setattr(torch.cuda, "get_device_capability", cards.__getitem__)

    monkeypatch.chdir(tmp_path)
    return make


@pytest.mark.parametrize("card", [(6, 1), (7, 0), (12, 0)])
def test_a_gpu_that_the_build_has_no_code_for_is_not_taken(machine, card):
    machine(card)
    with pytest.warns(UserWarning, match="Running on the CPU"):
        assert pick_device() == torch.device("cpu")
    for name in ("cuda", "cuda:0"):
        with pytest.raises(ValueError, match="no code for this GPU"):
            pick_device(name)


def test_a_usable_gpu_is_taken(machine):
    machine((8, 6))
    assert pick_device() == torch.device("cuda")
    machine((12, 0), builds=["sm_90", "compute_90"])
    assert pick_device() == torch.device("cuda")
    machine((6, 1), (9, 0))
    assert pick_device() == pick_device("cuda") == torch.device("cuda:1")


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.\nMore"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("a fault of the package"),
    ],
)
def test_a_full_gpu_gives_one_line_of_advice(error, monkeypatch, tmp_path, capsys):
    def fit(*_, **__):
        raise error

    monkeypatch.setattr(zsl.Estimator, "fit", fit)
    command = ["run", "--method", "eszsl", "--out", str(tmp_path)]
    if "CUDA" in str(error):
        assert main(command) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert "out of memory" in line and "device = cpu" in line
    else:
        with pytest.raises(RuntimeError, match="fault"):
            main(command)
