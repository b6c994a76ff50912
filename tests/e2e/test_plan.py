"""`plan`, as a user calls it. tests/plan/ covers the search."""

import json

import pytest


def first(torchmake, *arguments, **options):
    return torchmake.json("plan", *arguments, **options)["plans"][0]


def test_a_wheel_comes_with_its_exact_command(torchmake):
    plan = first(torchmake, "--gpu", "GeForce MX130", "--with", "torchvision")
    assert plan["kind"] == "wheel"
    assert plan["commands"] == [
        "python -m pip install torch==2.14.1 'torchvision==0.29.*' --index-url https://download.pytorch.org/whl/cu126"
    ]


def test_gpu_alone_takes_nothing_from_this_machine(torchmake):
    assert set(torchmake.json("plan", "--gpu", "A100")["facts"]) == {"gpu.0.name", "gpu.0.capability"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--gpu", "T4", "--gpu", "RTX 3090", "--torch", "2.6", "--cuda", "12.4"],
        ["--gpu", "tesla t4, 15360 MiB; rtx3090", "--torch", "torch==2.6.0+cu124", "--cuda", "cu124"],
        ["--gpu", "7.5 sm_86", "--torch", "v2.6.x", "--cuda", "CUDA 12,4", "--os", "Ubuntu 22.04"],
    ],
)
def test_spellings_give_the_same_plan(torchmake, arguments):
    source = torchmake.json("plan", *arguments)["plans"][1]
    assert (source["versions"]["torch"], source["versions"]["cuda"]) == ("2.6.0", "12.4")
    assert source["env"]["TORCH_CUDA_ARCH_LIST"] == "7.5;8.6"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--gpu", "GT 730"], "2.1 (Fermi), 3.0 (Kepler), 3.5 (Kepler)"),
        (["--gpu", "Voodoo 3"], "not a GPU"),
        (["--gpu", ","], "needs a GPU's name"),
        (["--gpu", "T4", "--torch", "latest"], "not a version"),
        (["--gpu", "T4", "--torch", "1.14"], "not a release"),
        (["--gpu", "T4", "--os", "plan9"], "linux"),
        (["--gpu", "T4", "--with", "torchvison"], "torchvision"),
    ],
)
def test_wrong_usage_names_its_cause(torchmake, arguments, message):
    assert message in torchmake.json("plan", *arguments, status=2)["error"]


def test_a_gpu_that_is_silent_or_hidden_is_not_passed_over(torchmake):
    def snapshot(key, value):
        return json.dumps({"format": 1, "facts": {key: {"value": value, "from": "nvidia-smi did not answer"}}})

    silent = snapshot("gpu.unanswered", "timeout")
    assert "name it with --gpu" in torchmake.json("plan", "--from", "-", input=silent, status=2)["error"]
    assert first(torchmake, "--from", "-", "--gpu", "T4", input=silent)["versions"]["cuda"]
    hidden = first(torchmake, "--from", "-", input=snapshot("gpu.hidden_by", "CUDA_VISIBLE_DEVICES"))
    assert "this plan is for the CPU, because CUDA_VISIBLE_DEVICES hides this machine's GPUs" in hidden["notes"]


def test_no_plan_gives_the_clash_and_the_nearest(torchmake):
    result = torchmake("plan", "--gpu", "GTX 460")
    assert result.returncode == 1
    assert "Nothing works with: GTX 460 (capability 2.1)" in result.stdout
    assert "export USE_CUDA=0" in result.stdout


def test_windows_gets_its_own_shell(torchmake):
    plan = first(torchmake, "--gpu", "K4200", "--os", "Windows 10")
    assert not any(command.startswith("export") or "'" in command for command in plan["commands"])
    assert plan["versions"]["driver"] == "441.22"


def test_a_forum_post_gets_its_driver_upgrade(torchmake, shared):
    plan = first(torchmake, "--from", shared / "threads/traceback-only.txt")
    assert (plan["versions"]["torch"], plan["versions"]["cuda"]) == ("1.10.1", "10.2")
    assert "435.21 is too old" in plan["needs"][0]
