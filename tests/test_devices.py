import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from conftest import make_rows, write_lines
from safetensors.torch import load_file
from tiny_runs import KINDS, settings, tiny_commands

import mlta
from mlta.hardware import prefers_bf16
from mlta.locations import EXAMPLE_KB
from mlta.shipped import load

# Under plain SGD an update is proportional to the gradient. Adam would hide a wrong scale.
PLAIN = ["--optim", "sgd", "--learning_rate", "0.05", "--max_grad_norm", "0", "--load_best_model_at_end", "false"]
HALF = ["--per_device_train_batch_size", "8", "--per_device_eval_batch_size", "4"]
NOISY = {"character": settings(dropout=0.2), "encoder": [], "instance": settings(dropout=0.2, word_dropout=0.1)}
QUESTIONS = ["who directed Alien?", "what genre is Aliens?", "who wrote Ulysses?"]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    return tiny_commands(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def evaluations(tmp_path_factory):
    """No number of questions here divides by two."""
    folder = tmp_path_factory.mktemp("questions")
    rows = [{"question": question, "answers": ["Ridley Scott"]} for question in QUESTIONS]
    long = [rows[0], {"question": "who " * 200, "answers": []}, rows[2]]
    files = {"sets": make_rows(11, 3), "asked": rows, "lone": rows[:1], "long": long}
    flags = {name: ["--data", str(write_lines(folder / f"{name}.jsonl", own))] for name, own in files.items()}
    kb = ["--kb", str(EXAMPLE_KB)]
    return {
        name: ["evaluate", "--precision", "fp32", *own, *(kb if name != "sets" else ())] for name, own in flags.items()
    }


@pytest.fixture(scope="module")
def launch(tmp_path_factory, commands, evaluations):
    """Runs everything under one torchrun with two CPU processes, and returns the folder that they worked in."""
    folder, steps = tmp_path_factory.mktemp("launch"), {}

    def add(name, *arguments, how="command", **more):
        steps[name] = {"how": how, "arguments": arguments, **more}

    for kind, command in commands.items():
        add(kind, *command, *PLAIN, *HALF, "--output-dir", kind)
        noisy = [
            *command,
            *HALF,
            *NOISY[kind],
            "--bf16",
            str(kind == "character" and prefers_bf16(torch.device("cpu"))),
        ]
        add(f"whole-{kind}", *noisy, "--output-dir", f"whole-{kind}")
        add(f"killed-{kind}", *noisy, "--output-dir", f"resumed-{kind}", how="killed", at=8)
        add(f"resumed-{kind}", *noisy, "--output-dir", f"resumed-{kind}")
    add("split", how="split", models=KINDS, questions=QUESTIONS)
    for name, kind in [
        *(("sets", kind) for kind in KINDS),
        *((name, "character") for name in ("asked", "lone", "long")),
    ]:
        add(
            f"{name}-{kind}",
            *evaluations[name],
            "--model",
            kind,
            "--predictions",
            f"{name}-{kind}.jsonl",
            how="counted",
        )
    port, *ports = free_ports(1 + len(steps))
    for step, own in zip(steps.values(), ports, strict=True):
        step["port"] = own
    (folder / "steps.json").write_text(json.dumps(steps))

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2"]
    torchrun += ["--master_addr", "127.0.0.1", "--master_port", str(port), str(Path(__file__).with_name("launched.py"))]
    loopback = socket.if_indextoname(1)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen(torchrun, cwd=folder, env=environment) as launcher:
        try:
            assert launcher.wait(600) == 0
        finally:
            launcher.terminate()
    return folder


def outcome(folder, name, rank):
    """What one process did in one step."""
    parts = {path.suffix[1:]: path.read_text() for path in folder.glob(f"{name}.{rank}.*")}
    return SimpleNamespace(**parts | {"status": int(parts["status"]), "wrote": json.loads(parts.get("wrote", "null"))})


def succeeded(folder, name):
    outcomes = [outcome(folder, name, rank) for rank in (0, 1)]
    assert [own.status for own in outcomes] == [0, 0], "\n".join(own.err for own in outcomes)
    return outcomes


def weights(folder):
    return load_file(folder / "model.safetensors")


def accuracies(folder):
    results = json.loads((folder / "train_results.json").read_text())
    return {name: value for name, value in results.items() if name.endswith("accuracy")}


@pytest.mark.parametrize("kind", KINDS)
def test_two_processes_make_the_update_of_one_and_count_each_question_once(launch, commands, run, tmp_path, kind):
    first, second = succeeded(launch, kind)
    for name, flags in {"alone": [], "still": ["--learning_rate", 1e-12]}.items():
        assert run(*commands[kind], *PLAIN, *flags, "--use_cpu", "--output-dir", tmp_path / name)[0] == 0
    together, alone, still = map(weights, (launch / kind, tmp_path / "alone", tmp_path / "still"))
    # An encoder's update is rounded to fp16 when it is merged.
    tolerance = 1e-3 if kind == "encoder" else 1e-5
    torch.testing.assert_close(together, alone, atol=tolerance, rtol=0)
    assert max((alone[name] - still[name]).abs().max() for name in alone) > 20 * tolerance
    assert accuracies(launch / kind) == accuracies(tmp_path / "alone")
    assert any(0 < value < 1 for value in accuracies(launch / kind).values())

    assert {"command.json", "config.json", "README.md", "train_results.json"} <= set(first.wrote)
    assert (second.wrote, second.out) == ([], "") and "Saved the model" not in second.err


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_killed_while_saving_resumes_to_the_same_weights(launch, kind):
    assert outcome(launch, f"killed-{kind}", 0).status == -signal.SIGKILL
    succeeded(launch, f"whole-{kind}")
    assert f"Resuming from resumed-{kind}{os.sep}checkpoint-4" in succeeded(launch, f"resumed-{kind}")[0].err
    folders = launch / f"resumed-{kind}", launch / f"whole-{kind}"
    torch.testing.assert_close(*map(weights, folders), atol=0, rtol=0)
    last = (folder / "checkpoint-8" for folder in folders)  # The best checkpoint may be the one before the kill.
    torch.testing.assert_close(*map(weights, last), atol=0, rtol=0)
    assert accuracies(folders[0]) == accuracies(folders[1])


@pytest.mark.parametrize(
    ("name", "kind"), [*(("sets", kind) for kind in KINDS), ("asked", "character"), ("lone", "character")]
)
def test_evaluate_shares_out_the_questions_and_reports_once(launch, evaluations, run, tmp_path, name, kind):
    first, second = succeeded(launch, f"{name}-{kind}")
    _, out, _ = run(*evaluations[name], "--model", launch / kind, "--predictions", tmp_path / "alone.jsonl")
    assert (first.out, first.wrote, second.out, second.wrote) == (out, [f"{name}-{kind}.jsonl"], "", [])
    together, alone = (
        [json.loads(line) for line in path.read_text().splitlines()]
        for path in (launch / f"{name}-{kind}.jsonl", tmp_path / "alone.jsonl")
    )
    assert together == [own | {"confidence": pytest.approx(own["confidence"], abs=2e-3)} for own in alone]
    if name == "sets":
        assert "scored 6\n" in first.err and "scored 5\n" in second.err


def test_a_bad_question_stops_every_process_with_a_message(launch):
    for rank in (0, 1):
        own = outcome(launch, "long-character", rank)
        assert own.status == 2 and "400" in own.err and "Traceback" not in own.err


@pytest.mark.parametrize("kind", KINDS)
def test_accelerate_splits_questions_between_pipelines(launch, kind):
    results = json.loads(succeeded(launch, "split")[0].out.splitlines()[KINDS.index(kind)])
    expected = mlta.pipeline(model=launch / kind, device="cpu")(QUESTIONS)
    for own, wanted in zip(results, expected, strict=True):
        assert (own["question"], own["relation"]) == (wanted["question"], wanted["relation"])
        assert own["confidence"] == pytest.approx(wanted["confidence"], abs=2e-3)


@pytest.mark.parametrize(
    ("flags", "epochs"), [([], 2), (["--learning_rate", 1e-12, "--num_train_epochs", 9], 4)], ids=["end", "early stop"]
)
def test_a_run_killed_after_its_last_step_ends_as_it_would_have(commands, run, tmp_path, flags, epochs):
    command = [*commands["character"], *flags, "--output-dir", tmp_path]
    assert run(*command)[0] == 0
    expected = {name: own.clone() for name, own in weights(tmp_path).items()}
    for name in ("config.json", "model.safetensors", "train_results.json"):
        (tmp_path / name).unlink()
    assert "Resuming" in run(*command)[2]
    torch.testing.assert_close(weights(tmp_path), expected)
    assert json.loads((tmp_path / "train_results.json").read_text())["epoch"] == epochs


def test_resuming_refuses_a_changed_run(commands, run, data, tmp_path):
    command = [*commands["character"], "--data", data, "--max_steps", 1, "--output-dir", tmp_path / "out"]
    assert run(*command)[0] == 0
    (tmp_path / "out" / "config.json").unlink()
    assert "data: batch size, seed (" in run(*command, "--gradient_accumulation_steps", 2, "--seed", 1)[2]
    assert "data: learning rate (" in run(*command, "--learning_rate", 1)[2]
    write_lines(data / "train.jsonl", make_rows(160, 9))
    assert "data: questions (" in run(*command)[2]


def gpu(test):
    return pytest.mark.gpu(pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")(test))


def scores_and_gradients(folder, device, dtype=None):
    model, processor = load(folder)
    batch = {name: own.to(device) for name, own in mlta.MltaDataCollator(processor)(make_rows(16, 7)).items()}
    with torch.autocast(device, dtype, enabled=dtype is not None):
        output = model.to(device)(**batch)
    output.loss.backward()
    gradients = [own.grad.flatten() for own in model.parameters() if own.grad is not None]
    return output.loss.item(), output.logits.detach().cpu(), torch.cat(gradients).cpu()


@gpu
@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_trains_and_answers_as_the_cpu_does(commands, run, tmp_path, kind):
    for name, flags in {"cuda": [], "cpu": ["--use_cpu"]}.items():
        assert run(*commands[kind], *PLAIN, *flags, "--output-dir", tmp_path / name)[0] == 0
    torch.testing.assert_close(weights(tmp_path / "cuda"), weights(tmp_path / "cpu"), atol=2e-3, rtol=0)
    on_gpu, on_cpu = (scores_and_gradients(tmp_path / "cuda", device) for device in ("cuda", "cpu"))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-3, rtol=1e-3)

    qa, reference = (mlta.pipeline(model=tmp_path / "cuda", device=device) for device in ("cuda", "cpu"))
    assert qa.model.device.type == "cuda"
    assert [own["confidence"] for own in qa(QUESTIONS)] == pytest.approx(
        [own["confidence"] for own in reference(QUESTIONS)], abs=0.05
    )


@gpu
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("flag", "dtype"), [("--bf16", torch.bfloat16), ("--fp16", torch.float16)])
def test_mixed_precision_on_a_gpu_follows_the_cpus_gradient(commands, run, tmp_path, kind, flag, dtype):
    if dtype == torch.bfloat16 and not torch.cuda.is_bf16_supported():
        pytest.skip("this GPU has no bf16")
    assert run(*commands[kind], flag, "true", "--output-dir", tmp_path / "model")[0] == 0
    loss, _, gradient = scores_and_gradients(tmp_path / "model", "cuda", dtype)
    expected_loss, _, expected = scores_and_gradients(tmp_path / "model", "cpu")
    assert loss == pytest.approx(expected_loss, abs=0.05) and torch.cosine_similarity(gradient, expected, 0) > 0.98
